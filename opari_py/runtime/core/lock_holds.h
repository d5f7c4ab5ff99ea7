/* How long each lock of the program's is held. No region shows that: it lies between two calls. */
#pragma once

#include "threads.h"

/* A thread times its first holds, and then one in so many: a prime, so that a loop's pattern cannot hide from it. */
#define FIRST_HOLDS 1024
#define HOLDS_PER_TIMING 61

HIDDEN void opy_note_lock_taken(const void *lock);
HIDDEN void opy_note_lock_freed(const void *lock);

HOT bool is_timed_hold(uint64_t number)
{
    return number <= FIRST_HOLDS || number % HOLDS_PER_TIMING == 0;
}

/* The short ways, for a hold that is neither timed, logged nor traced. They call nothing. */

HOT bool has_no_use_for_hold(const Thread *thread)
{
    return LIKELY(thread && !thread->log.is_open && !thread->buffer && !thread->hold.lock);
}

HOT bool count_hold(Thread *thread)
{
    if (!has_no_use_for_hold(thread) || UNLIKELY(is_timed_hold(thread->hold.count + 1)))
        return false;
    thread->hold.count++;
    return true;
}
