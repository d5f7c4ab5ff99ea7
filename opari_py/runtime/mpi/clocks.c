/* The start and the end of a job. A traced job compares each rank's clock with its parent's in a tree, inside
 * MPI_Init and MPI_Finalize, where the program has no message under way. */
#include "adapter.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define ROUND_TRIPS 12

static MPI_Comm clocks = MPI_COMM_NULL;
static int own_rank, ranks;

/* The parent read its clock within the round trip; the shortest trip leaves the least doubt about when. */
static void ask_parent(void)
{
    int parent = parent_of(own_rank);
    uint64_t reference, best = UINT64_MAX, middle = 0, reference_then = 0;
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        uint64_t before = opari_py_now();
        PMPI_Sendrecv(&before, 1, MPI_UINT64_T, parent, 0, &reference, 1, MPI_UINT64_T, parent, 0, clocks,
                      MPI_STATUS_IGNORE);
        uint64_t length = opari_py_now() - before;
        if (length < best)
            best = length, middle = before + length / 2, reference_then = reference;
    }
    char note[80];
    snprintf(note, sizeof note, "clock %" PRIu64 " %" PRIu64 " %d", middle, reference_then, parent);
    if (parent)
        opari_py_note(note);
    else
        opari_py_align_clock(middle, reference_then);
}

/* Children come first. So when rank 0 is done, every rank has been here. */
static void compare_clocks(void)
{
    for (int child = first_child(own_rank, ranks); child < first_child(own_rank + 1, ranks); child++) {
        for (int trip = 0; trip < ROUND_TRIPS; trip++) {
            uint64_t reading;
            PMPI_Recv(&reading, 1, MPI_UINT64_T, child, 0, clocks, MPI_STATUS_IGNORE);
            reading = opari_py_now();
            PMPI_Send(&reading, 1, MPI_UINT64_T, child, 0, clocks);
        }
    }
    if (own_rank)
        ask_parent();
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
    if (run)
        opari_py_join_run(run);
    bool may_compare = ranks > 1 && parent == MPI_COMM_NULL && opm_everyone_traces(own_rank, ranks, run != 0);
    if (may_compare && PMPI_Comm_dup(MPI_COMM_WORLD, &clocks) == MPI_SUCCESS) {
        compare_clocks();
        /* Every rank has now compared its clock, and so has read the verdict. */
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
    opm_free_groups();
}
