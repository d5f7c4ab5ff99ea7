/* The model of stommel.c with MPI, OpenMP and OpenACC together. Each rank keeps a band of latitudes on its device. It
 * sweeps the band's two edge rows on one queue and the rest on another, so that the edges travel to the neighbours
 * while the rest is computed. The host's threads prepare the wind and find the peak.
 *
 * Usage: mpiexec -n RANKS stommel_acc [POINTS [SWEEPS]]
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define PI 3.14159265358979323846
#define ALPHA 40.0
#define GAMMA 100.0

enum { EDGES = 1, INTERIOR = 2 };

/* Rows 0 and `rows + 1` are the halo, or the coast. */
#define AT(field, i, j) (field)[(size_t)(j) * (n + 2) + (i)]

/* Sweeps `count` rows, every `stride`th from `first`. */
static void sweep(int n, int rows, int first, int count, int stride, const double *wind, const double *psi,
                  double *next, int queue) {
    const double h = 1.0 / (n + 1), east = 1.0 + 0.5 * ALPHA * h, west = 1.0 - 0.5 * ALPHA * h;
    const size_t points = (size_t)(n + 2) * (rows + 2);
    (void)queue; /* GCC does not count `async` as a use */
#pragma acc parallel loop collapse(2) present(wind[0 : points], psi[0 : points], next[0 : points]) async(queue)
    for (int row = 0; row < count; row++)
        for (int i = 1; i <= n; i++) {
            const int j = first + row * stride;
            AT(next, i, j) = 0.25 * (east * AT(psi, i + 1, j) + west * AT(psi, i - 1, j) + AT(psi, i, j + 1) +
                                     AT(psi, i, j - 1) + h * h * AT(wind, i, j));
        }
}

static void exchange_halo(int n, int rows, int south, int north, double *psi) {
    const int width = n + 2;
    double *below = psi, *bottom = &AT(psi, 0, 1), *top = &AT(psi, 0, rows), *above = &AT(psi, 0, rows + 1);
#pragma acc update self(bottom[0 : width], top[0 : width]) async(EDGES)
#pragma acc wait(EDGES)
    MPI_Sendrecv(top, width, MPI_DOUBLE, north, 0, below, width, MPI_DOUBLE, south, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(bottom, width, MPI_DOUBLE, south, 1, above, width, MPI_DOUBLE, north, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
#pragma acc update device(below[0 : width], above[0 : width])
}

int main(int argc, char **argv) {
    int level, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int n = argc > 1 ? atoi(argv[1]) : 400, sweeps = argc > 2 ? atoi(argv[2]) : 2000;
    if (n < 20 || n < 3 * ranks || sweeps < 1) {
        fprintf(stderr, "usage: stommel_acc [POINTS [SWEEPS]], with at least 20 points, 3 a rank, and 1 sweep\n");
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    const int first_row = (int)((long)n * rank / ranks), rows = (int)((long)n * (rank + 1) / ranks) - first_row;
    const int south = rank > 0 ? rank - 1 : MPI_PROC_NULL, north = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
    const size_t points = (size_t)(n + 2) * (rows + 2);
    double *fields = calloc(3 * points, sizeof *fields);
    if (!fields) {
        perror("stommel_acc");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    double *wind = fields, *psi = fields + points, *next = fields + 2 * points, highest = 0.0, transport;
#pragma omp parallel for
    for (int j = 1; j <= rows; j++)
        for (int i = 1; i <= n; i++)
            AT(wind, i, j) = GAMMA * sin(PI * (first_row + j) / (n + 1));

#pragma acc data copy(fields[0 : 3 * points])
    for (int step = 0; step < sweeps; step++) {
        sweep(n, rows, 1, 2, rows - 1, wind, psi, next, EDGES);
        sweep(n, rows, 2, rows - 2, 1, wind, psi, next, INTERIOR);
        exchange_halo(n, rows, south, north, next);
#pragma acc wait(INTERIOR)
        double *old = psi;
        psi = next;
        next = old;
    }

#pragma omp parallel for reduction(max : highest)
    for (int j = 1; j <= rows; j++)
        for (int i = 1; i <= n; i++)
            highest = fmax(highest, AT(psi, i, j));
    MPI_Reduce(&highest, &transport, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("transport %.6f after %d sweeps\n", transport, sweeps);
    free(fields);
    MPI_Finalize();
    return 0;
}
