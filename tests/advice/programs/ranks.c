/* Usage: ranks CASE faulty|healthy, on two ranks. The rank that waits prints the thread-seconds that it lost. */
#include "clock.h"
#include <mpi.h>

#define ROUNDS 4
#define THREADS 2

static int faulty, rank, value;

static void receive(const char *name) {
    MPI_Request requests[2];
    MPI_Message message;
    int other;
    if (!strcmp(name, "receive")) {
        MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (!strcmp(name, "probe")) {
        MPI_Mprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    } else {
        MPI_Status statuses[2];
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(&other, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, statuses);
    }
}

/* Rank 1 is the late one. */
static void meet(const char *name, MPI_Comm reversed) {
    int sum;
    if (!strcmp(name, "allreduce"))
        MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    else if (!strcmp(name, "broadcast"))
        MPI_Bcast(&value, 1, MPI_INT, 0, reversed);
    else if (!strcmp(name, "reduce"))
        MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, 1, reversed);
    else if (!strcmp(name, "send") && rank == 0)
        MPI_Ssend(&value, 1, MPI_INT, 0, 0, reversed);
    else if (!strcmp(name, "send"))
        MPI_Recv(&value, 1, MPI_INT, 1, 0, reversed, MPI_STATUS_IGNORE);
    else if (rank == 0)
        receive(name);
    else
        for (int i = 0; i < (strcmp(name, "wait") ? 1 : 2); i++)
            MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    int provided;
    MPI_Comm reversed;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    faulty = !strcmp(argv[2], "faulty");
    double waited = 0;
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel num_threads(THREADS) /* compute */
        work(faulty && rank == 0 ? 50 : 150);
        const double start = now();
        meet(argv[1], reversed);
        waited += now() - start;
    }
    if (rank == 0)
        printf("%f\n", THREADS * waited);
    MPI_Finalize();
    return 0;
}
