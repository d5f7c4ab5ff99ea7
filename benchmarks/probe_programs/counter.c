/* The least that a timed visit can cost: its two readings of the processor's counter. */
#include "timing.h"

static volatile unsigned long ticks;

static void read_counter(void)
{
#if defined(__x86_64__)
    ticks = __builtin_ia32_rdtsc();
#else
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
}

static void loop(long trips)
{
    for (long trip = 0; trip < trips; trip++) {
        read_counter();
        read_counter();
    }
}

int main(void)
{
    report(loop, 20000);
}
