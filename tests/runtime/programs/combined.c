/* A combined loop in which only the last thread has work. It prints its sum, and how long it took. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

int kernel(void)
{
    int sum = 0;
    double start = omp_get_wtime();
#pragma omp parallel for num_threads(6) reduction(+ : sum)
    for (int i = 0; i < 6; i++) {
        usleep(i == 5 ? 50000 : 0);
        sum += i;
    }
    printf("%d %f\n", sum, omp_get_wtime() - start);
    return 0;
}
