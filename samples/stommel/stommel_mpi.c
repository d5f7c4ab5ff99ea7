/* The model of stommel.c on MPI ranks and OpenMP threads. Each rank has a band of latitudes, and after every sweep
 * exchanges its edge rows with its neighbours.
 *
 * Usage: mpiexec -n RANKS stommel_mpi [POINTS [SWEEPS]]
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define PI 3.14159265358979323846
#define ALPHA 40.0
#define GAMMA 100.0

/* Rows 0 and `rows + 1` are the halo, or the coast. */
typedef struct {
    int n, first_row, rows, south, north;
} Band;

#define AT(field, i, j) (field)[(size_t)(j) * (band.n + 2) + (i)]

static void exchange_halo(Band band, double *psi) {
    MPI_Sendrecv(&AT(psi, 0, band.rows), band.n + 2, MPI_DOUBLE, band.north, 0, &AT(psi, 0, 0), band.n + 2, MPI_DOUBLE,
                 band.south, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&AT(psi, 0, 1), band.n + 2, MPI_DOUBLE, band.south, 1, &AT(psi, 0, band.rows + 1), band.n + 2,
                 MPI_DOUBLE, band.north, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Returns the largest change in this band. */
static double sweep(Band band, const double *psi, double *next) {
    const double h = 1.0 / (band.n + 1), east = 1.0 + 0.5 * ALPHA * h, west = 1.0 - 0.5 * ALPHA * h;
    double change = 0.0;
#pragma omp parallel for reduction(max : change)
    for (int j = 1; j <= band.rows; j++) {
        const double wind = GAMMA * sin(PI * (band.first_row + j) * h);
        for (int i = 1; i <= band.n; i++) {
            AT(next, i, j) = 0.25 * (east * AT(psi, i + 1, j) + west * AT(psi, i - 1, j) + AT(psi, i, j + 1) +
                                     AT(psi, i, j - 1) + h * h * wind);
            const double step = fabs(AT(next, i, j) - AT(psi, i, j));
            change = step > change ? step : change;
        }
    }
    return change;
}

static double peak(Band band, const double *psi) {
    double highest = 0.0;
#pragma omp parallel for reduction(max : highest)
    for (int j = 1; j <= band.rows; j++)
        for (int i = 1; i <= band.n; i++)
            highest = fmax(highest, AT(psi, i, j));
    return highest;
}

int main(int argc, char **argv) {
    int level, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int n = argc > 1 ? atoi(argv[1]) : 400, sweeps = argc > 2 ? atoi(argv[2]) : 2000;
    if (n < 20 || n < ranks || sweeps < 1) {
        fprintf(stderr, "usage: stommel_mpi [POINTS [SWEEPS]], with at least 20 points, one for each rank, and 1 sweep\n");
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    const int first_row = (int)((long)n * rank / ranks), end_row = (int)((long)n * (rank + 1) / ranks);
    const Band band = {n, first_row, end_row - first_row, rank > 0 ? rank - 1 : MPI_PROC_NULL,
                       rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL};
    const size_t points = (size_t)(n + 2) * (band.rows + 2);
    double *fields = calloc(2 * points, sizeof *fields);
    if (!fields) {
        perror("stommel_mpi");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    double *psi = fields, *next = fields + points, change = 0.0, transport;

#pragma pomp inst begin(solve)
    for (int step = 0; step < sweeps; step++) {
        change = sweep(band, psi, next);
        double *old = psi;
        psi = next;
        next = old;
        exchange_halo(band, psi);
        MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
#pragma pomp inst end(solve)
    const double highest = peak(band, psi);
    MPI_Reduce(&highest, &transport, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("transport %.6f, last change %.6f, after %d sweeps\n", transport, change, sweeps);
    free(fields);
    MPI_Finalize();
    return 0;
}
