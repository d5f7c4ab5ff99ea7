/* A model like that of stommel.c, with two faults that no directive shows. The tutorial finds them by sampling.
 *
 * Usage: stommel_hidden [POINTS [SWEEPS]]
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define PI 3.14159265358979323846
#define ALPHA 40.0
#define GAMMA 100.0

/* `n` by `n` points of open water, and a ring of coast. */
#define AT(field, i, j) (field)[(size_t)(j) * (n + 2) + (i)]

static void sweep(int n, const double *psi, double *next) {
    const double h = 1.0 / (n + 1), east = 1.0 + 0.5 * ALPHA * h, west = 1.0 - 0.5 * ALPHA * h;
#pragma omp parallel for
    for (int j = 1; j <= n; j++)
        for (int i = 1; i <= n; i++) {
            const double wind = GAMMA * sin(PI * j * h) * sin(PI * i * h);
            const double flow = east * AT(psi, i + 1, j) + west * AT(psi, i - 1, j);
            AT(next, i, j) = 0.25 * (flow + AT(psi, i, j + 1) + AT(psi, i, j - 1) + h * h * wind);
        }
}

static double fastest_current(int n, const double *psi) {
    double fastest = 0.0;
    for (int j = 1; j <= n; j++)
        for (int i = 1; i <= n; i++) {
            const double speed = hypot(AT(psi, i + 1, j) - AT(psi, i, j), AT(psi, i, j + 1) - AT(psi, i, j));
            fastest = speed > fastest ? speed : fastest;
        }
    return fastest * (n + 1);
}

int main(int argc, char **argv) {
    const int n = argc > 1 ? atoi(argv[1]) : 400, sweeps = argc > 2 ? atoi(argv[2]) : 500;
    if (n < 20 || sweeps < 1) {
        fprintf(stderr, "usage: stommel_hidden [POINTS [SWEEPS]], with at least 20 points and 1 sweep\n");
        return 2;
    }
    const size_t points = (size_t)(n + 2) * (n + 2);
    double *fields = calloc(2 * points, sizeof *fields);
    if (!fields) {
        perror("stommel_hidden");
        return 1;
    }
    double *psi = fields, *next = fields + points, fastest = 0.0;
    for (int step = 0; step < sweeps; step++) {
        sweep(n, psi, next);
        double *old = psi;
        psi = next;
        next = old;
        fastest = fmax(fastest, fastest_current(n, psi));
    }
    printf("fastest current %.6f, in %d sweeps\n", fastest, sweeps);
    free(fields);
    return 0;
}
