/* The start and the end of a job. A traced job compares each rank's clock with rank 0's, inside MPI_Init and
 * MPI_Finalize, where the program has no message under way. */
#define _GNU_SOURCE
#include "adapter.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ROUND_TRIPS 12
#define TOKEN_LENGTH 16
#define PATIENCE_MS 3000

static MPI_Comm clocks = MPI_COMM_NULL;
static int own_rank, ranks;

static int count_traces(const char *folder, const char *token)
{
    int count = 0;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *suffix = strrchr(entry->d_name, '.');
        count += suffix && !strcmp(suffix, ".trace") && !strncmp(entry->d_name, token, TOKEN_LENGTH);
    }
    if (listing)
        closedir(listing);
    return count;
}

/* Comparing clocks would hang if one rank did not take part: it may be another program, or lack OPARI_PY_TRACE.
 * So rank 0 counts the traces in the run folder, and the first verdict to be put there binds all. Ranks that do not
 * share that folder tire of waiting, and each part of the job says no. */
static bool everyone_traces(void)
{
    const char *trace = opari_py_trace_file(), *slash = trace ? strrchr(trace, '/') : NULL;
    char folder[PATH_MAX], verdict[PATH_MAX], answer[4] = "";
    if (!slash)
        return false;
    snprintf(folder, sizeof folder, "%.*s", (int)(slash - trace), trace);
    snprintf(verdict, sizeof verdict, "%.*s.%d.clocks", (int)(slash + 1 - trace) + TOKEN_LENGTH, trace, ranks);
    for (int waited = 0; readlink(verdict, answer, sizeof answer - 1) < 0; waited++) {
        bool is_whole = own_rank == 0 && count_traces(folder, slash + 1) >= ranks;
        bool is_late = waited >= (own_rank ? PATIENCE_MS : PATIENCE_MS / 30);
        if ((is_whole || is_late) && symlink(is_whole ? "yes" : "no", verdict) && errno != EEXIST)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return !strcmp(answer, "yes");
}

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
    opm_define_world();
    if (ranks > 1 && parent == MPI_COMM_NULL && everyone_traces() && PMPI_Comm_dup(MPI_COMM_WORLD, &clocks) == MPI_SUCCESS)
        compare_clocks();
    errno = error;
}

void opm_finish(void)
{
    if (clocks != MPI_COMM_NULL) {
        compare_clocks();
        PMPI_Comm_free(&clocks);
    }
}
