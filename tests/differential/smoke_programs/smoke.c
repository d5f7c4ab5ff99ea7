/* Also C++ and CUDA. One of two threads sleeps in a loop, and the program prints how long that loop took. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static void sometimes_empty(int count)
{
#pragma omp parallel for simd
    for (int i = 0; i < count; i++) {
    }
}

int main(void)
{
    int total = 0;
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
#endif
    double start = omp_get_wtime();
#pragma omp parallel for schedule(static)
    for (int i = 0; i < 2; i++) {
        if (i == 1)
            usleep(200000);
#pragma omp critical
        total += 1;
    }
    double seconds = omp_get_wtime() - start;
    sometimes_empty(total - 2);
    sometimes_empty(total);
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 5; i++) {
#pragma omp task
        {
#pragma omp atomic
            total += 10;
        }
    }
#ifdef WITH_MPI
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    MPI_Finalize();
#endif
    printf("%d %f\n", total, seconds);
}
