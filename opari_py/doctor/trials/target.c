#include <omp.h>
#include <stdio.h>

static double field[1000];

int main(void)
{
#pragma omp target map(tofrom : field)
    field[0] = 1;
    printf("devices %d\n", omp_get_num_devices());
    return field[0] < 1;
}
