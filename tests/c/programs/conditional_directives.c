/* Directives and their braces under conditions, as code that also builds without OpenMP has them. */
#include <stdio.h>
int main(void) {
    int total = 0, members = 0, picked = 0;
#ifdef _OPENMP
#pragma omp parallel num_threads(2) reduction(+:members)
    {
#endif
        members++;
#if defined(_OPENMP)
    }
#endif
#ifndef _OPENMP
#pragma omp parallel for
#endif
    for (int i = 0; i < 4; i++) total += i;
#pragma omp parallel for reduction(+:total)
#ifdef BACKWARDS
    for (int i = 9; i >= 0; i--) total += i;
#else
    for (int i = 0; i < 5; i++) total += i;
#endif
#if 0
#pragma omp parallel
    it doesn't matter what { stands here
#endif
#pragma omp critical
    if (total > 100) picked = 1;
#ifndef NO_ELSE
    else picked = 2;
#endif
    printf("%d %d %d %d\n", members, total, picked, __LINE__);
    return !(members == 2 && total == 16 && picked == 2);
}
