/* The record of each thread. */
#pragma once

#include "state.h"

/* The default TLS model: initial-exec would put all of a user's library's TLS in the static block, and could fail
 * its dlopen. In an executable the linker turns this into local-exec. */
HIDDEN extern __thread Local opy_local;
/* In the main program, how far `opy_local.thread` lies from every thread's own pointer. In a library, 0. */
HIDDEN extern intptr_t opy_thread_offset;
HIDDEN void opy_find_thread_offset(void);

/* The calling thread's record if it can be had without a call, or else null. On x86-64 the compiler takes any use of
 * `opy_local` for a call, and saves registers around it, though the linker removes that call from a program. */
HOT Thread *thread_at_hand(void)
{
#if defined(__x86_64__) && defined(__LP64__)
    Thread *thread = NULL;
    if (LIKELY(opy_thread_offset))
        __asm__ volatile("mov %%fs:(%1), %0" : "=r"(thread) : "r"(opy_thread_offset));
    return thread;
#else
    return opy_local.thread;
#endif
}

/* The record that thread_at_hand could not give. */
HOT Thread *thread_not_at_hand(void)
{
    return thread_at_hand() ? NULL : opy_local.thread;
}

HIDDEN Thread *opy_adopt_thread(int member);
HIDDEN Thread *opy_add_courier(void);
HIDDEN bool opy_grow_frames(Thread *thread);
HIDDEN void opy_watch_threads(void);
HIDDEN void opy_unwatch_threads(void);
HIDDEN void opy_forget_thread(void);
