/* Time in which the probes do not see what a thread does. It stays in the region around, and a tally says how much. */
#pragma once

#include "process.h"

/* How long measuring has been off, up to `now`. format.h explains the word. */
HOT uint64_t ticks_off(uint64_t word, uint64_t now)
{
    return word & 1 ? now - (word >> 1) : word >> 1;
}

/* Whether measuring has been on ever since the thread's time was last charged. */
HOT bool has_been_on(const Thread *thread)
{
    return LOAD(opy_core->off_word) == thread->cell->off_seen << 1;
}

/* All of these want a claimed thread. */
HIDDEN void opy_tally_time_off(Thread *thread, uint64_t now);
HIDDEN void opy_mark_filtered(Thread *thread, Slot *slot);
HIDDEN Gap opy_open_gap(Thread *thread);
/* `others` is how many more threads were out of sight meanwhile. */
HIDDEN void opy_close_gap(Thread *thread, const Gap *gap, TallyKind kind, int others);
