/* Makes one run of a job whose launcher gave its ranks no common name.
 *
 * A broadcast would hang if one rank were not measured, and a message could be taken by the program's own receives.
 * So MPI_Init is the meeting: each rank leaves a question in the shared folder before it, and rank 0 answers them
 * after it. It gives a new run only if there is one question for each rank of MPI_COMM_WORLD. With fewer or more,
 * some may be another job's, and all stay in the runs that they have.
 */
#include "adapter.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "opari_py_support.h"

#define QUESTION ".asks"
#define ANSWER ".told"
#define ANSWER_LENGTH 48
/* Rank 0 waits for questions for the shorter time, so that the others are still there for its answer. */
#define QUESTIONS_PATIENCE_MS 500
#define ANSWER_PATIENCE_MS 5000

/* `question` is empty unless it is there. Each name begins with that of the asker's profile. */
static struct {
    char folder[PATH_MAX], question[PATH_MAX], answer[PATH_MAX];
} meeting;

static bool write_path(char *path, const char *name, const char *suffix)
{
    int stem = (int)(strrchr(name, '.') - name);
    return snprintf(path, PATH_MAX, "%s/%.*s%s", meeting.folder, stem, name, suffix) < PATH_MAX;
}

void opm_ask_for_run(void)
{
    int error = errno;
    const char *profile = opari_py_unsettled_run(meeting.folder, sizeof meeting.folder);
    bool fits = profile && write_path(meeting.question, profile, QUESTION) && write_path(meeting.answer, profile, ANSWER);
    if (!fits || symlink(profile, meeting.question))
        *meeting.question = '\0';
    errno = error;
}

static int is_question(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix && !strcmp(suffix, QUESTION);
}

static void free_listing(struct dirent **listing, int count)
{
    for (int i = 0; i < count; i++)
        free(listing[i]);
    if (count >= 0)
        free(listing);
}

/* An answer is TOKEN:RANKS, or `no`. The question goes with it, so one that a killed job left is in the way only once. */
static void answer_questions(int world_size)
{
    struct dirent **questions;
    int count = scandir(meeting.folder, &questions, is_question, NULL);
    for (Patience patience = {meeting.folder, QUESTIONS_PATIENCE_MS, 0}; count < world_size && opm_pause(&patience);) {
        free_listing(questions, count);
        count = scandir(meeting.folder, &questions, is_question, NULL);
    }
    char answer[ANSWER_LENGTH] = "no", path[PATH_MAX];
    /* If our own question is answered, another job's rank 0 has been here, and has taken some of ours. */
    if (count == world_size && readlink(meeting.answer, path, sizeof path) < 0) {
        uint64_t token = opari_py_hash(opari_py_monotonic_ns(), meeting.question, strlen(meeting.question));
        snprintf(answer, sizeof answer, "%016" PRIx64 ":%d", token, world_size);
    }
    for (int i = 0; i < count; i++) {
        if (write_path(path, questions[i]->d_name, ANSWER) && !symlink(answer, path) &&
            write_path(path, questions[i]->d_name, QUESTION))
            unlink(path);
    }
    free_listing(questions, count);
}

uint64_t opm_agree_on_run(int rank, int world_size)
{
    if (!*meeting.question)
        return 0;
    if (rank == 0 && world_size > 1)
        answer_questions(world_size);
    char answer[ANSWER_LENGTH] = "";
    Patience patience = {meeting.folder, ANSWER_PATIENCE_MS, 0};
    while (world_size > 1 && readlink(meeting.answer, answer, sizeof answer - 1) < 0 && opm_pause(&patience))
        continue;
    unlink(meeting.question);
    unlink(meeting.answer);
    uint64_t token;
    int ranks;
    return sscanf(answer, "%" SCNx64 ":%d", &token, &ranks) == 2 && ranks == world_size ? token : 0;
}
