/* Stommel's model of a wind-driven ocean basin, solved by Jacobi iteration on a five-point stencil:
 *
 *     psi_xx + psi_yy + ALPHA psi_x = -GAMMA sin(pi y),    psi = 0 on the coast of the unit square.
 *
 * ALPHA is the Coriolis force's change with latitude over the bottom friction. It pushes the gyre to the
 * western coast, as the Gulf Stream is.
 *
 * Usage: stommel [POINTS [SWEEPS]]
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define PI 3.14159265358979323846
#define ALPHA 40.0
#define GAMMA 100.0

/* `n` by `n` points of open water, and a ring of coast. */
#define AT(field, i, j) (field)[(size_t)(j) * (n + 2) + (i)]

static void set_wind(int n, double *wind) {
    const double h = 1.0 / (n + 1);
#pragma omp parallel for
    for (int j = 1; j <= n; j++)
        for (int i = 1; i <= n; i++)
            AT(wind, i, j) = GAMMA * sin(PI * j * h);
}

/* Returns the largest change at any point. */
static double sweep(int n, const double *wind, const double *psi, double *next) {
    const double h = 1.0 / (n + 1), east = 1.0 + 0.5 * ALPHA * h, west = 1.0 - 0.5 * ALPHA * h;
    double change = 0.0;
#pragma omp parallel for reduction(max : change)
    for (int j = 1; j <= n; j++)
        for (int i = 1; i <= n; i++) {
            const double value = 0.25 * (east * AT(psi, i + 1, j) + west * AT(psi, i - 1, j) + AT(psi, i, j + 1) +
                                         AT(psi, i, j - 1) + h * h * AT(wind, i, j));
            const double step = fabs(value - AT(psi, i, j));
            if (step > change)
                change = step;
            AT(next, i, j) = value;
        }
    return change;
}

/* The stream function's peak is the gyre's transport. */
static double transport(int n, const double *psi) {
    double peak = 0.0;
#pragma omp parallel
    {
        double mine = 0.0;
#pragma omp for nowait
        for (int j = 1; j <= n; j++)
            for (int i = 1; i <= n; i++)
                mine = fmax(mine, AT(psi, i, j));
#pragma omp critical
        peak = fmax(peak, mine);
    }
    return peak;
}

int main(int argc, char **argv) {
    const int n = argc > 1 ? atoi(argv[1]) : 400, sweeps = argc > 2 ? atoi(argv[2]) : 2000;
    if (n < 20 || sweeps < 1) {
        fprintf(stderr, "usage: stommel [POINTS [SWEEPS]], with at least 20 points and 1 sweep\n");
        return 2;
    }
    const size_t points = (size_t)(n + 2) * (n + 2);
    double *fields = calloc(3 * points, sizeof *fields);
    if (!fields) {
        perror("stommel");
        return 1;
    }
    double *wind = fields, *psi = fields + points, *next = fields + 2 * points, change = 0.0;

    set_wind(n, wind);
#pragma pomp inst begin(solve)
    for (int step = 0; step < sweeps; step++) {
        change = sweep(n, wind, psi, next);
        double *old = psi;
        psi = next;
        next = old;
    }
#pragma pomp inst end(solve)
    printf("transport %.6f, last change %.6f, after %d sweeps\n", transport(n, psi), change, sweeps);
    free(fields);
    return 0;
}
