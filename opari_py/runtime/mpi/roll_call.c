/* Whether every rank of this launch traces. Comparing clocks would hang if one did not take part: it may be another
 * program, or lack OPARI_PY_TRACE. MPI cannot be asked, so the ranks meet in the run folder.
 *
 * They form a tree. A rank leaves its mark once its children's are there, so none looks for more than a few files.
 * Rank 0 then gives the verdict, and the first verdict to be put there binds all. Ranks that do not share the folder
 * tire of waiting, and each part of the job says no. A run may hold many launches, so these files bear the launch's
 * number. Since a launcher may give none, or use one again, no mark and no yes outlives MPI_Init.
 */
#include "adapter.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "opari_py_support.h"

#define TOKEN_LENGTH 16
#define PATIENCE_FOR_LEVEL_MS 500
#define PATIENCE_FOR_VERDICT_MS 2500
#define LONGEST_PAUSE_MS 256

/* `launch` is FOLDER/TOKEN.JOB., with which the paths of the marks and the verdict begin. */
static struct {
    char folder[PATH_MAX], launch[PATH_MAX], verdict[PATH_MAX], mark[PATH_MAX];
} roll;

bool opm_pause(Patience *patience)
{
    if (patience->waited_ms >= patience->limit_ms)
        return false;
    int pause_ms = patience->waited_ms < LONGEST_PAUSE_MS ? patience->waited_ms + 1 : LONGEST_PAUSE_MS;
    struct timespec left = {.tv_nsec = pause_ms * 1000000L};
    while (nanosleep(&left, &left) && errno == EINTR)
        continue;
    patience->waited_ms += pause_ms;
    /* NFS remembers that a name was missing until its folder is opened again. */
    opari_py_use_file(patience->folder, O_RDONLY | O_DIRECTORY, NULL, NULL);
    return true;
}

static bool write_mark(int rank, int world_size)
{
    return snprintf(roll.mark, sizeof roll.mark, "%s%d-of-%d.ready", roll.launch, rank, world_size) < PATH_MAX;
}

static bool name_files(int world_size)
{
    const char *trace = opari_py_trace_file(), *slash = trace ? strrchr(trace, '/') : NULL;
    if (!slash)
        return false;
    snprintf(roll.folder, sizeof roll.folder, "%s", opari_py_run_folder());
    return snprintf(roll.launch, sizeof roll.launch, "%s/%.*s.%" PRIu64 ".", roll.folder, TOKEN_LENGTH, slash + 1,
                    opari_py_job()) < PATH_MAX &&
           snprintf(roll.verdict, sizeof roll.verdict, "%sclocks", roll.launch) < PATH_MAX &&
           write_mark(world_size, world_size);
}

static bool is_there(const char *link)
{
    char letter;
    return readlink(link, &letter, 1) >= 0;
}

static bool are_children_there(int rank, int world_size, Patience *patience)
{
    for (int child = first_child(rank, world_size); child < first_child(rank + 1, world_size); child++) {
        write_mark(child, world_size);
        while (!is_there(roll.mark)) {
            if (is_there(roll.verdict) || !opm_pause(patience))
                return false;
        }
    }
    return true;
}

bool opm_everyone_traces(int rank, int world_size, bool has_moved)
{
    if (!name_files(world_size))
        return false;
    Patience patience = {.folder = roll.folder, .limit_ms = has_moved * PATIENCE_FOR_LEVEL_MS};
    for (int deepest = world_size - 1; deepest; deepest = parent_of(deepest))
        patience.limit_ms += PATIENCE_FOR_LEVEL_MS;
    bool is_whole = are_children_there(rank, world_size, &patience);
    bool is_marked = is_whole && rank && write_mark(rank, world_size) && !symlink("ready", roll.mark);
    if (is_marked) {
        patience.limit_ms += PATIENCE_FOR_VERDICT_MS;
        while (!is_there(roll.verdict) && opm_pause(&patience))
            continue;
    }
    char answer[4] = "";
    if (readlink(roll.verdict, answer, sizeof answer - 1) < 0) {
        const char *own = is_whole && !rank ? "yes" : "no";
        if (!symlink(own, roll.verdict))
            strcpy(answer, own);
        else if (readlink(roll.verdict, answer, sizeof answer - 1) < 0)
            *answer = '\0';
    }
    if (is_marked)
        unlink(roll.mark);
    return !strcmp(answer, "yes");
}

void opm_remove_verdict(void)
{
    unlink(roll.verdict);
}
