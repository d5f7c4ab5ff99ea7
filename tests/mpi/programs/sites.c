#include <mpi.h>
#include <unistd.h>

static double a = 1, b;

__attribute__((noinline)) void agree(void)
{
    MPI_Allreduce(&a, &b, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD); /* late, and a jump */
}

int main(void)
{
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Allreduce(&a, &b, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* harmless */
    usleep(rank * 400000);
    agree();
    MPI_Finalize();
}
