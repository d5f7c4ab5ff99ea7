/* Each program prints the nanoseconds that one trip of its loop takes: the median of some batches, each long enough
 * to hold its share of trace flushes. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define BATCHES 21

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static int ascending(const void *first, const void *second)
{
    return (*(const double *)first > *(const double *)second) - (*(const double *)first < *(const double *)second);
}

static void report(void (*loop)(long), long trips)
{
    double times[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now_ns();
        loop(trips);
        times[batch] = (now_ns() - start) / trips;
    }
    qsort(times, BATCHES, sizeof *times, ascending);
    printf("%f\n", times[BATCHES / 2]);
}
