/* The start and the end of a job. A traced job compares each rank's clock with rank 0's, inside MPI_Init and
 * MPI_Finalize, where the program has no message under way. */
#include "adapter.h"

#include <errno.h>

#define ROUND_TRIPS 12

static MPI_Comm clocks = MPI_COMM_NULL;
static int own_rank, ranks;

/* Rank 0 read its clock within the round trip; the shortest trip leaves the least doubt about when. */
static void compare_clocks(void)
{
    uint64_t reference, best = UINT64_MAX, middle = 0, reference_then = 0;
    for (int trip = 0; own_rank == 0 && trip < (ranks - 1) * ROUND_TRIPS; trip++) {
        int peer = 1 + trip / ROUND_TRIPS;
        PMPI_Recv(&reference, 1, MPI_UINT64_T, peer, 0, clocks, MPI_STATUS_IGNORE);
        reference = opari_py_now();
        PMPI_Send(&reference, 1, MPI_UINT64_T, peer, 0, clocks);
    }
    for (int trip = 0; own_rank != 0 && trip < ROUND_TRIPS; trip++) {
        uint64_t before = opari_py_now();
        PMPI_Sendrecv(&before, 1, MPI_UINT64_T, 0, 0, &reference, 1, MPI_UINT64_T, 0, 0, clocks, MPI_STATUS_IGNORE);
        uint64_t length = opari_py_now() - before;
        if (length < best)
            best = length, middle = before + length / 2, reference_then = reference;
    }
    if (own_rank != 0)
        opari_py_align_clock(middle, reference_then);
}

void opm_start(void)
{
    int error = errno;
    MPI_Comm parent;
    PMPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
    PMPI_Comm_get_parent(&parent);
    opari_py_set_rank(own_rank, ranks);
    opari_py_note("measures-mpi");
    opm_define_world();
    /* A spawned job stays in the run that it has. */
    uint64_t run = opm_agree_on_run(own_rank, parent == MPI_COMM_NULL ? ranks : 1);
    if (run) {
        opm_leave_roll();
        opari_py_join_run(run);
        opm_join_roll();
    }
    bool may_compare = ranks > 1 && parent == MPI_COMM_NULL && opm_everyone_traces(own_rank, ranks, run != 0);
    opm_leave_roll();
    if (may_compare && PMPI_Comm_dup(MPI_COMM_WORLD, &clocks) == MPI_SUCCESS) {
        compare_clocks();
        /* Every rank has now answered rank 0, and so has read the verdict. */
        if (own_rank == 0)
            opm_remove_verdict();
    }
    errno = error;
}

void opm_finish(void)
{
    if (clocks != MPI_COMM_NULL) {
        compare_clocks();
        PMPI_Comm_free(&clocks);
    }
}
