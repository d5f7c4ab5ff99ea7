/* The programs measure their own losses, so that a busy machine moves both sides of a comparison. */
#include <stdio.h>
#include <string.h>
#include <time.h>

static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* Stands for work, and needs no core. Returns how long it took. */
static inline double work(int milliseconds) {
    const double start = now();
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
    return now() - start;
}
