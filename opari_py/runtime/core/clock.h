/* The runtime's clock, and its relation to the system's. */
#pragma once

#include "process.h"

HIDDEN void opy_choose_clock(void);
HIDDEN void opy_start_clock(Header *header);
HIDDEN void opy_calibrate(Header *header);
HIDDEN ClockPair opy_read_both_clocks(void);
HIDDEN uint64_t opy_nanoseconds_on(clockid_t clock);
HIDDEN uint64_t opy_ticks_in(uint64_t nanoseconds);

HOT uint64_t read_counter(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return 0;
#endif
}

HOT uint64_t read_clock(void)
{
    return LIKELY(opy_core->counter_clock) ? read_counter() : opari_py_monotonic_ns();
}

/* Not before all earlier instructions have ended, which matters over a few dozen nanoseconds. */
HOT uint64_t read_clock_in_order(void)
{
#if defined(__x86_64__)
    __asm__ volatile("lfence" ::: "memory");
#elif defined(__aarch64__)
    __asm__ volatile("isb" ::: "memory");
#endif
    return read_clock();
}
