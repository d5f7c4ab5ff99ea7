/* Time is kept in the processor's ticks where they can be trusted; the reader converts them. */
#include "clock.h"
#include "system.h"

#include <stdlib.h>

/* Long enough for a rate good to a part in a few thousand, which is all that a killed process may leave. */
#define FIRST_CALIBRATION_NS 200000

uint64_t opy_nanoseconds_on(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t opari_py_monotonic_ns(void)
{
    return opy_nanoseconds_on(CLOCK_MONOTONIC);
}

/* The kernel keeps time by the counter only if it is steady and the same on all processors. */
void opy_choose_clock(void)
{
    const char *wanted = getenv("OPARI_PY_CLOCK");
    char source[64];
    opy_core->counter_clock =
        !(wanted && !strcmp(wanted, "monotonic")) && read_counter() &&
        opy_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source, sizeof source) > 0 &&
        (!strcmp(source, "tsc\n") || !strcmp(source, "arch_sys_counter\n"));
}

/* The tightest of a few tries, in case one is interrupted. */
ClockPair opy_read_both_clocks(void)
{
    ClockPair best = {0, 0};
    uint64_t tightest = UINT64_MAX;
    for (int attempt = 0; attempt < 5; attempt++) {
        uint64_t before = read_clock(), monotonic = opari_py_monotonic_ns(), gap = read_clock() - before;
        if (gap < tightest) {
            tightest = gap;
            best = (ClockPair){opy_core->counter_clock ? before + gap / 2 : monotonic, monotonic};
        }
    }
    return best;
}

void opy_calibrate(Header *header)
{
    header->latest = opy_read_both_clocks();
}

void opy_start_clock(Header *header)
{
    char boot[64] = "";
    opy_read_file("/proc/sys/kernel/random/boot_id", boot, sizeof boot);
    uint64_t hash = opari_py_hash(opy_core->counter_clock, boot, strlen(boot));
    header->boot = opari_py_hash(hash, header->host, strlen(header->host));
    header->first = opy_read_both_clocks();
    header->realtime_ns = opy_nanoseconds_on(CLOCK_REALTIME);
    do
        opy_calibrate(header);
    while (header->latest.monotonic_ns - header->first.monotonic_ns < FIRST_CALIBRATION_NS);
    opy_core->ticks_per_ms = (header->latest.ticks - header->first.ticks) * 1000 /
                             ((header->latest.monotonic_ns - header->first.monotonic_ns) / 1000);
}

uint64_t opy_ticks_in(uint64_t nanoseconds)
{
    uint64_t rate = opy_core->ticks_per_ms;
    return nanoseconds / 1000000 * rate + nanoseconds % 1000000 * rate / 1000000;
}

uint64_t opari_py_scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    while ((numerator | denominator) >> 32) {
        numerator >>= 1;
        denominator >>= 1;
    }
    return denominator ? value / denominator * numerator + value % denominator * numerator / denominator : 0;
}
