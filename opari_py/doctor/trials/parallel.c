#include <stdio.h>

int main(void)
{
    int members = 0;
#pragma omp parallel num_threads(2) reduction(+ : members)
    members++;
#ifdef _OPENMP
    printf("version %d\n", _OPENMP);
#endif
    return members < 1;
}
