/* Preloaded, it makes a process seem to run on another machine, whose clocks are five seconds behind. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int status = ((int (*)(clockid_t, struct timespec *))dlsym(RTLD_NEXT, "clock_gettime"))(clock, now);
    now->tv_sec -= clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC ? 5 : 0;
    return status;
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    /* Only the runtime asks with these flags; the MPI library must still find its peer on this machine. */
    if (strstr(path, "boot_id") && flags == (O_RDONLY | O_CLOEXEC))
        path = "other_boot_id";
    return ((int (*)(const char *, int, ...))dlsym(RTLD_NEXT, "open"))(path, flags, mode);
}
