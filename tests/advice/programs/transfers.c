/* Usage: transfers faulty|healthy|deferred. Prints how long the host waited for the device without need. */
#include "clock.h"
#include <stdlib.h>

#define SIZE (1 << 20)
#define ROUNDS 40

static double kernels(double *field, int rounds) {
    const double start = now();
    for (int round = 0; round < rounds; round++) {
#pragma omp target map(tofrom : field[0 : SIZE]) /* kernel */
        field[round] += 1;
    }
    return now() - start;
}

int main(int argc, char **argv) {
    double *field = malloc(SIZE * sizeof *field), lost = 0;
    memset(field, 0, SIZE * sizeof *field);
    if (argc > 1 && !strcmp(argv[1], "faulty")) {
        kernels(field, 1); /* starts the device */
        lost = kernels(field, ROUNDS);
    } else if (argc > 1 && !strcmp(argv[1], "deferred")) {
        kernels(field, 1);
        const double start = now();
#pragma omp target nowait
        for (volatile int i = 0; i < 100000000; i++)
            continue;
#pragma omp taskwait
        return printf("%f\n", now() - start) < 0;
    } else {
#pragma omp target data map(tofrom : field[0 : SIZE])
        kernels(field, ROUNDS);
    }
    printf("%f\n", lost);
    return field[1] != 1;
}
