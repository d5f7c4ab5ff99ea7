/* What `predict` needs beyond a profile's sums: loops by iteration, the graph of tasks, and how long locks are held.
 *
 * All three are bounded. While a thread records one of the first two it takes the long way through its probes, which
 * tell steps.c of each change of state. Otherwise they cost a probe nothing.
 */
#pragma once

#include "process.h"
#include "threads.h"

#define MOST_BINS 1024

/* The visit of a loop that a thread is recording. */
typedef struct LoopRecorder {
    size_t depth;      /* of the loop's frame; 0 while none is recorded */
    size_t task_depth; /* of the outermost task that runs inside it, or 0 */
    bool is_paused;    /* the thread waits or runs a task, which is no part of an iteration's cost */
    uint64_t since, bin_ticks;
    uint64_t left; /* iterations that the latest bin still takes */
    uint32_t bins, capacity;
    LoopVisit visit;
    LoopBin bin[MOST_BINS];
} LoopRecorder;

/* steps.c */
HIDDEN void opy_choose_way(Thread *thread);
HIDDEN void opy_note_step(Thread *thread, StepKind kind, uint32_t left_path);
/* For a hook. Whether the calling thread now logs its steps, which it begins to do if it is in a team. */
HIDDEN bool opy_begin_logging(void);
HIDDEN void opy_log(StepKind kind, uint64_t value);
HIDDEN uint64_t opy_new_task_token(void);

HOT bool may_log_tasks(void)
{
    return UNLIKELY(opy_local.thread && !LOAD(opy_core->log_is_full)) && opy_begin_logging();
}

/* `asked` is the argument of a `grainsize` or `num_tasks` clause, or 0. */
HOT void log_taskloop(uint64_t trips, bool is_grainsize, uint64_t asked)
{
    opy_log(STEP_TRIPS, trips);
    if (asked)
        opy_log(is_grainsize ? STEP_GRAINSIZE : STEP_NUM_TASKS, asked);
}

/* iterations.c */
HIDDEN void opy_note_loop_step(Thread *thread);
HIDDEN void opy_end_loop_visit(Thread *thread);

/* For a hook that hands out a chunk. `first` is the value of the loop's counter. */
HOT void note_chunk(uint64_t first, bool counts_down, bool is_signed)
{
    uint64_t place = first ^ (uint64_t)is_signed << 63;
    if (opy_local.thread)
        opy_local.thread->latest_chunk = counts_down ? -place : place + 1;
}

HOT void note_no_chunk(void)
{
    if (opy_local.thread)
        opy_local.thread->latest_chunk = 0;
}

#define NOTE_CHUNK(has_more, first, counts_down)                                                                       \
    ((has_more) ? note_chunk((uint64_t)(first), counts_down, (__typeof__(first))-1 < 1) : note_no_chunk())

/* lock_holds.c */
HIDDEN void opy_note_lock_taken(const void *lock);
HIDDEN void opy_note_lock_freed(const void *lock);
