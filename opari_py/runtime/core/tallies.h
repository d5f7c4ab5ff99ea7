/* Sums by thread and call path that qualify a profile's times. format.h says what each kind holds. */
#pragma once

#include "state.h"

HIDDEN TallyCell *opy_find_tally(Thread *thread, uint32_t path, TallyKind kind);

/* For a claimed thread. Null if there is no memory. */
HOT TallyCell *tally_of(Thread *thread, uint32_t path, TallyKind kind)
{
    TallyCell *tally = thread->recent_tallies[kind];
    return LIKELY(tally && tally->path == path) ? tally : opy_find_tally(thread, path, kind);
}

HOT void add_to_tally(Thread *thread, uint32_t path, TallyKind kind, uint64_t ticks, uint64_t amount)
{
    TallyCell *tally = tally_of(thread, path, kind);
    if (tally) {
        tally->count++;
        tally->ticks += ticks;
        tally->amount += amount;
    }
}
