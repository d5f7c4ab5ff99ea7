/* Whether every rank of this launch traces. Comparing clocks would hang if one did not take part: it may be another
 * program, or lack OPARI_PY_TRACE. MPI cannot be asked, so the ranks meet in the run folder.
 *
 * Each leaves a mark there, rank 0 counts them, and the first verdict to be put there binds all. Ranks that do not
 * share the folder tire of waiting, and each part of the job says no. A run may hold many launches, so these files
 * bear the launch's number. Since a launcher may give none, or use one again, no mark and no yes outlives MPI_Init.
 */
#include "adapter.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define TOKEN_LENGTH 16
#define MARK_SUFFIX ".ready"
#define PATIENCE_MS 3000

/* `launch` is TOKEN.JOB., with which the names of both files begin. `mark` is empty unless it is there. */
static struct {
    char folder[PATH_MAX], launch[64], mark[PATH_MAX], verdict[PATH_MAX];
} roll;

/* Ahead of MPI_Init, which few libraries leave before all ranks have entered it. */
void opm_join_roll(void)
{
    const char *trace = opari_py_trace_file(), *slash = trace ? strrchr(trace, '/') : NULL;
    if (!slash)
        return;
    int error = errno;
    const char *process = slash + 1 + TOKEN_LENGTH + 1;
    snprintf(roll.folder, sizeof roll.folder, "%.*s", (int)(slash - trace), trace);
    snprintf(roll.launch, sizeof roll.launch, "%.*s.%" PRIu64 ".", TOKEN_LENGTH, slash + 1, opari_py_job());
    snprintf(roll.verdict, sizeof roll.verdict, "%s/%sclocks", roll.folder, roll.launch);
    snprintf(roll.mark, sizeof roll.mark, "%s/%s%.*s" MARK_SUFFIX, roll.folder, roll.launch,
             (int)(strrchr(process, '.') - process), process);
    if (symlink(slash + 1, roll.mark))
        *roll.mark = '\0';
    errno = error;
}

static int count_marks(void)
{
    int count = 0;
    DIR *listing = opendir(roll.folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *suffix = strrchr(entry->d_name, '.');
        count += suffix && !strcmp(suffix, MARK_SUFFIX) && !strncmp(entry->d_name, roll.launch, strlen(roll.launch));
    }
    if (listing)
        closedir(listing);
    return count;
}

bool opm_everyone_traces(int rank, int world_size, bool all_are_coming)
{
    char answer[4] = "";
    for (int waited = 0; *roll.mark && readlink(roll.verdict, answer, sizeof answer - 1) < 0; waited++) {
        bool is_whole = rank == 0 && count_marks() == world_size;
        bool is_late = waited >= (rank ? PATIENCE_MS : PATIENCE_MS / (all_are_coming ? 3 : 30));
        if ((is_whole || is_late) && symlink(is_whole ? "yes" : "no", roll.verdict) && errno != EEXIST)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return !strcmp(answer, "yes");
}

void opm_leave_roll(void)
{
    if (*roll.mark)
        unlink(roll.mark);
    *roll.mark = '\0';
}

void opm_remove_verdict(void)
{
    unlink(roll.verdict);
}
