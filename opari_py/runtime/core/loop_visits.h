/* One thread's part in a visit of a loop, as a bounded number of bins. Neighbours are joined when they run out. */
#pragma once

#include "state.h"

/* All visits up to the `first` are recorded, and then so many each time their number doubles. */
typedef struct {
    unsigned first_log2, per_doubling_log2;
    uint32_t most_bins; /* of a thread in a team of two, in the loop's first visits */
} VisitPlan;

typedef struct LoopRecorder {
    size_t depth;      /* of the loop's frame; 0 while none is recorded */
    size_t task_depth; /* of the outermost task that runs inside it, or 0 */
    bool is_paused;    /* the thread waits or runs a task, which is no part of an iteration's cost */
    uint64_t since;
    uint64_t stride, left; /* the iterations or chunks that a bin takes, and that the latest still does */
    uint32_t bins, capacity;
    LoopVisit visit;
    LoopBin bin[];
} LoopRecorder;

/* For the innermost region. Whether this visit is one to record; every thread of a team picks the same ones. */
HIDDEN bool opy_begin_loop_visit(Thread *thread, LoopRecorder **recorder, const VisitPlan *plan);
HIDDEN void opy_next_bin(const Thread *thread, LoopRecorder *loop);
/* Returns the bytes that it stored. */
HIDDEN size_t opy_store_loop_visit(LoopRecorder *loop);

HOT void advance_bin(LoopRecorder *loop, uint64_t now)
{
    if (!loop->is_paused && now > loop->since)
        loop->bin[loop->bins - 1].ticks += now - loop->since;
    loop->since = now;
}
