/* The programs measure their own losses, so that a busy machine moves both sides of a comparison. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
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

/* The kernel counts how long each thread was ready to run and had no core. */
static void print_time_without_core(void) {
    glob_t threads;
    double seconds = 0, nanoseconds;
    glob("/proc/self/task/*/schedstat", 0, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        FILE *file = fopen(threads.gl_pathv[i], "r");
        if (file && fscanf(file, "%*f %lf", &nanoseconds) == 1)
            seconds += 1e-9 * nanoseconds;
    }
    fprintf(stderr, "without a core: %f\n", seconds);
}

/* At exit, while the OpenMP library still has its threads. */
__attribute__((constructor)) static void print_at_exit(void) {
    atexit(print_time_without_core);
}
