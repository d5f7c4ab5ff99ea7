/* The model of stommel.c on a device, with OpenMP's target directives. The fields stay there from the first sweep to
 * the last; only the largest change comes back, now and then.
 *
 * Usage: stommel_target [POINTS [SWEEPS]]
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define PI 3.14159265358979323846
#define ALPHA 40.0
#define GAMMA 100.0
#define SWEEPS_PER_CHECK 100

/* `n` by `n` points of open water, and a ring of coast. */
#define AT(field, i, j) (field)[(size_t)(j) * (n + 2) + (i)]

static void sweep(int n, const double *wind, const double *psi, double *next) {
    const double h = 1.0 / (n + 1), east = 1.0 + 0.5 * ALPHA * h, west = 1.0 - 0.5 * ALPHA * h;
#pragma omp target teams distribute parallel for collapse(2)
    for (int j = 1; j <= n; j++)
        for (int i = 1; i <= n; i++)
            AT(next, i, j) = 0.25 * (east * AT(psi, i + 1, j) + west * AT(psi, i - 1, j) + AT(psi, i, j + 1) +
                                     AT(psi, i, j - 1) + h * h * AT(wind, i, j));
}

static double largest_change(size_t points, const double *psi, const double *old) {
    double change = 0.0;
#pragma omp target teams distribute parallel for reduction(max : change)
    for (size_t point = 0; point < points; point++) {
        const double step = psi[point] > old[point] ? psi[point] - old[point] : old[point] - psi[point];
        change = step > change ? step : change;
    }
    return change;
}

int main(int argc, char **argv) {
    const int n = argc > 1 ? atoi(argv[1]) : 400, sweeps = argc > 2 ? atoi(argv[2]) : 2000;
    if (n < 20 || sweeps < 1) {
        fprintf(stderr, "usage: stommel_target [POINTS [SWEEPS]], with at least 20 points and 1 sweep\n");
        return 2;
    }
    const size_t points = (size_t)(n + 2) * (n + 2);
    double *fields = calloc(3 * points, sizeof *fields);
    if (!fields) {
        perror("stommel_target");
        return 1;
    }
    double *wind = fields, *psi = fields + points, *next = fields + 2 * points, change = 0.0, transport = 0.0;
    for (int j = 1; j <= n; j++)
        for (int i = 1; i <= n; i++)
            AT(wind, i, j) = GAMMA * sin(PI * j / (n + 1));

#pragma omp target data map(to : fields[0 : 3 * points])
    {
        for (int step = 1; step <= sweeps; step++) {
            sweep(n, wind, psi, next);
            double *old = psi;
            psi = next;
            next = old;
            if (step % SWEEPS_PER_CHECK == 0 || step == sweeps)
                change = largest_change(points, psi, old);
        }
#pragma omp target update from(psi[0 : points])
    }
    for (size_t point = 0; point < points; point++)
        transport = fmax(transport, psi[point]);
    printf("transport %.6f, last change %.6f, after %d sweeps\n", transport, change, sweeps);
    free(fields);
    return 0;
}
