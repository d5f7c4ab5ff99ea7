/* What `predict` needs beyond a profile's sums: loops by iteration, the graph of tasks, and how long locks are held.
 *
 * All three are bounded. While a thread records one of the first two it takes the long way through its probes, which
 * tell steps.c of each change of state. Otherwise they cost a probe nothing.
 */
#pragma once

#include "loop_visits.h"
#include "process.h"
#include "threads.h"

/* Unless it was asked for, the later ranks of a large job record neither of the first two. */
HOT bool is_recording_rank(void)
{
    return LOAD(opy_core->wants_long_log) || opy_core->recording.header->rank < 16;
}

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

/* chunks.c */
HIDDEN void opy_record_chunk(Thread *thread, uint64_t size);
HIDDEN void opy_end_chunks(Thread *thread);

/* For a hook that hands out a chunk. `first` is the value of the loop's counter, which the chunk moves by `size`. */
HOT void note_chunk(uint64_t first, uint64_t size, bool counts_down, bool is_signed)
{
    Thread *thread = opy_local.thread;
    uint64_t place = first ^ (uint64_t)is_signed << 63;
    if (!thread)
        return;
    thread->latest_chunk = counts_down ? -place : place + 1;
    if (thread->records_chunks || thread->chunks_start != thread->top->start)
        opy_record_chunk(thread, size);
}

HOT void note_no_chunk(void)
{
    Thread *thread = opy_local.thread;
    if (!thread)
        return;
    thread->latest_chunk = 0;
    if (thread->records_chunks)
        opy_end_chunks(thread);
}

/* `last` belongs to the chunk if `is_closed`. */
#define NOTE_CHUNK(has_more, first, last, is_closed)                                                                   \
    (!(has_more) ? note_no_chunk()                                                                                     \
                 : note_chunk((uint64_t)(first),                                                                       \
                              ((last) < (first) ? (uint64_t)(first) - (uint64_t)(last)                                 \
                                                : (uint64_t)(last) - (uint64_t)(first)) + (is_closed),                 \
                              (last) < (first), (__typeof__(first))-1 < 1))
