/* The model of stommel.c with two common faults, for docs/tutorial.md to find.
 *
 * Usage: stommel_slow [POINTS [SWEEPS]]
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define PI 3.14159265358979323846
#define ALPHA 40.0
#define GAMMA 100.0

/* `n` by `n` points of open water, and a ring of coast. */
#define AT(field, i, j) (field)[(size_t)(j) * (n + 2) + (i)]

/* Returns the largest change at any point. */
static double sweep(int n, const double *wind, double *psi, double *next) {
    const double h = 1.0 / (n + 1), east = 1.0 + 0.5 * ALPHA * h, west = 1.0 - 0.5 * ALPHA * h;
    double change = 0.0;
#pragma omp parallel for
    for (int j = 1; j <= n; j++)
        for (int i = 1; i <= n; i++) {
            const double value = 0.25 * (east * AT(psi, i + 1, j) + west * AT(psi, i - 1, j) + AT(psi, i, j + 1) +
                                         AT(psi, i, j - 1) + h * h * wind[j]);
            const double step = fabs(value - AT(psi, i, j));
            AT(next, i, j) = value;
#pragma omp critical
            if (step > change)
                change = step;
        }
#pragma omp parallel for
    for (int j = 1; j <= n; j++)
        for (int i = 1; i <= n; i++)
            AT(psi, i, j) = AT(next, i, j);
    return change;
}

int main(int argc, char **argv) {
    const int n = argc > 1 ? atoi(argv[1]) : 200, sweeps = argc > 2 ? atoi(argv[2]) : 300;
    if (n < 20 || sweeps < 1) {
        fprintf(stderr, "usage: stommel_slow [POINTS [SWEEPS]], with at least 20 points and 1 sweep\n");
        return 2;
    }
    const size_t points = (size_t)(n + 2) * (n + 2);
    double *fields = calloc(2 * points + n + 2, sizeof *fields);
    if (!fields) {
        perror("stommel_slow");
        return 1;
    }
    double *psi = fields, *next = fields + points, *wind = fields + 2 * points, change = 0.0, transport = 0.0;
    for (int j = 1; j <= n; j++)
        wind[j] = GAMMA * sin(PI * j / (n + 1));

    for (int step = 0; step < sweeps; step++)
        change = sweep(n, wind, psi, next);

    for (size_t point = 0; point < points; point++)
        transport = fmax(transport, psi[point]);
    printf("transport %.6f, last change %.6f, after %d sweeps\n", transport, change, sweeps);
    free(fields);
    return 0;
}
