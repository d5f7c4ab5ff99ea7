/* A job that only starts, makes communicators, passes one message round, and ends. */
#include <mpi.h>

int main(void)
{
    int rank, size, word = 0;
    MPI_Comm backwards, copy;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &backwards);
    MPI_Comm_dup(backwards, &copy);
    MPI_Comm_rank(copy, &rank);
    MPI_Sendrecv_replace(&word, 1, MPI_INT, (rank + 1) % size, 0, MPI_ANY_SOURCE, 0, copy, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
