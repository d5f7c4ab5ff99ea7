/* Host constructs through OMPT, for a program that has no probes: `opari-py run --ompt` and `--libraries`.
 *
 * A construct is known by the address that its beginning returns to. Its end has another, so each thread keeps marks
 * for what it has begun.
 */
#ifndef OPARI_PY_OMPT_HOST_H
#define OPARI_PY_OMPT_HOST_H

#include "../ompt/adapter.h"

/* The first two bound the search for any other. */
typedef enum { MARK_MEMBER, MARK_TASK, MARK_TEAM, MARK_WORK, MARK_SYNC, MARK_MUTEX } MarkKind;

typedef struct {
    MarkKind kind;
    uint64_t key, id; /* id is 0 if it is not measured */
    const void *address; /* a team's code, or the task that a task has interrupted */
    bool seals;          /* nothing inside it is measured */
} Mark;

#pragma GCC visibility push(hidden)

/* marks.c */
void oph_find_library(const void *address);
bool oph_is_in_library(const void *address);
const void *oph_caller_of_library(void);
bool oph_is_sealed(void);
uint64_t oph_region(const void *return_address, const char *construct, const char *flags);
uint64_t oph_region_of(opari_py_construct kind, const void *return_address, const char *construct, const char *flags);
void oph_count(const void *return_address, const char *construct, const char *flags);
void oph_push(Mark mark);
const Mark *oph_find(MarkKind kind, uint64_t key);
const Mark *oph_innermost(void);
Mark oph_pop(MarkKind kind, uint64_t key);
void oph_drop_marks(ToolData *thread);

/* tasking.c */
void oph_listen_to_tasks(void);

/* exclusion.c */
void oph_listen_to_mutexes(void);

#pragma GCC visibility pop

#define ANY_KEY 0

#endif
