/* Three ranks use each kind of call once, with amounts that tell them apart. Exits with 1 if any data is wrong. */
#include <mpi.h>
#include <omp.h>

static int rank, next, previous, out[64], in[64], wrong;

static void point_to_point(MPI_Comm comm) {
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Status status;
    int flag = 0, index, indices[2];
    if (rank == 0)
        MPI_Ssend(out, 10, MPI_INT, 1, 7, comm);
    if (rank == 1) {
        MPI_Recv(in, 64, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
        wrong |= status.MPI_TAG != 7;
    }
    MPI_Barrier(comm);
    MPI_Sendrecv(out, 3, MPI_INT, next, 0, in, 64, MPI_INT, previous, 0, comm, MPI_STATUS_IGNORE);
    wrong |= in[0] != previous;
    MPI_Sendrecv(out, 50, MPI_INT, MPI_PROC_NULL, 0, in, 64, MPI_INT, MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE);

    /* Completed in the other order than they were posted. */
    MPI_Irecv(in, 32, MPI_INT, previous, 1, comm, &requests[0]);
    MPI_Irecv(in + 32, 32, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[1]);
    MPI_Send(out, 1, MPI_INT, next, 1, comm);
    MPI_Send(out, 2, MPI_INT, next, 1, comm);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);

    MPI_Send_init(out, 5, MPI_INT, next, 2, comm, &requests[0]);
    MPI_Recv_init(in, 64, MPI_INT, MPI_ANY_SOURCE, 2, comm, &requests[1]);
    for (int round = 0; round < 4; round++) {
        MPI_Startall(2, requests);
        for (int done = 0; done != MPI_UNDEFINED;)
            MPI_Waitsome(2, requests, &done, indices, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    MPI_Isend(out, 6, MPI_INT, next, 3, comm, &requests[0]);
    MPI_Mprobe(previous, 3, comm, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 64, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 64, MPI_INT, previous, 99, comm, &requests[1]);
    MPI_Cancel(&requests[1]);
    while (!flag)
        MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE);
}

static void collectives(void) {
    const int counts[3] = {1, 2, 3}, offsets[3] = {0, 1, 3};
    MPI_Request request;
    MPI_Bcast(out + 1, 4, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Allreduce(out, in, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    wrong |= in[0] != 3;
    /* What does not count on a rank is null there. */
    if (rank == 1)
        MPI_Gatherv(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, in, counts, offsets, MPI_INT, 1, MPI_COMM_WORLD);
    else
        MPI_Gatherv(out, counts[rank], MPI_INT, 0, 0, 0, MPI_DATATYPE_NULL, 1, MPI_COMM_WORLD);
    MPI_Scatter(out, 2, MPI_INT, in, 2, MPI_INT, 2, MPI_COMM_WORLD);
    MPI_Ialltoall(out, 1, MPI_DOUBLE, in, 1, MPI_DOUBLE, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void between_groups(void) {
    MPI_Comm half, across;
    MPI_Comm_split(MPI_COMM_WORLD, rank == 0, -rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank ? 0 : 2, 5, &across);
    if (rank == 0)
        MPI_Bsend(out, 9, MPI_INT, 0, 0, across); /* to world rank 2, since that half is in reverse */
    if (rank == 2)
        MPI_Recv(in, 64, MPI_INT, 0, 0, across, MPI_STATUS_IGNORE);
    MPI_Reduce(out, in, 5, MPI_INT, MPI_SUM, rank ? 0 : MPI_ROOT, across);
    MPI_Comm_free(&across);
    MPI_Comm_free(&half);
}

static void windows_and_files(void) {
    MPI_Win window;
    MPI_File file;
    int *memory;
    MPI_Win_allocate(64 * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    MPI_Win_fence(0, window);
    if (rank == 0) {
        MPI_Put(out, 11, MPI_INT, 2, 0, 11, MPI_INT, window);
        MPI_Get(in, 12, MPI_INT, 1, 0, 12, MPI_INT, window);
    }
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank * 8 * sizeof(int), out, 8, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_read_at(file, 0, in, 64, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv) {
    static char buffer[1024];
    int level;
    MPI_Comm copy;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Buffer_attach(buffer, sizeof buffer);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    next = (rank + 1) % 3, previous = (rank + 2) % 3, out[0] = rank;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    point_to_point(copy);
    collectives();
    between_groups();
    windows_and_files();
#pragma omp parallel num_threads(2)
    for (int round = 0, tag = 20 + omp_get_thread_num(); round < 10; round++) {
        char text[1] = {0};
        MPI_Sendrecv_replace(text, 1, MPI_CHAR, next, tag, previous, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
    wrong |= MPI_Send(out, 1, MPI_DATATYPE_NULL, next, 0, copy) == MPI_SUCCESS;
    MPI_Finalize();
    return wrong;
}
