/* The program of the stored run: uneven threads, a contended critical section, tasks and a late sender. */
#include <mpi.h>
#include <omp.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank, level, data[10] = {0}, sum;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma pomp inst begin(solve)
    for (int step = 0; step < 2; step++) {
#pragma omp parallel for schedule(static, 1)
        for (int i = 0; i < 2; i++) usleep(20000 + 40000 * i);
#pragma omp parallel
        {
#pragma omp critical
            usleep(20000);
#pragma omp single
            for (int task = 0; task < 3; task++)
#pragma omp task
                usleep(5000);
        }
        if (rank == 0) {
            usleep(50000);
            MPI_Send(data, 10, MPI_INT, 1, step, MPI_COMM_WORLD);
        } else {
            MPI_Recv(data, 10, MPI_INT, 0, step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        MPI_Request requests[2];
        MPI_Irecv(data, 4, MPI_INT, 1 - rank, 7, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(data + 4, 4, MPI_INT, 1 - rank, 7, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        usleep(30000 * rank);
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
#pragma pomp inst end(solve)
    MPI_Bcast(data, 10, MPI_INT, 1, MPI_COMM_WORLD);
    return MPI_Finalize();
}
