/* Hooks for the teams and barriers of GCC's OpenMP library, as its libgomp_g.h declares them. */
#include "hooks.h"
#include "library_calls.h"

typedef void (*Outlined)(void *data);

typedef struct {
    void *reductions; /* GOMP_parallel_reductions reads the first word of the data that it is given */
    Outlined body;
    void *data;
    Ticket ticket;
} GnuLaunch;

/* The library's fork and join guard the launch, as they do the compiler's own data. No sanitizer can see those. */
__attribute__((no_sanitize_thread)) static void serve_gnu_team(void *argument)
{
    const GnuLaunch *launch = argument;
    /* The forking thread has just written it, and it can travel while the probes wait for lines of their own. */
    __builtin_prefetch(launch->data);
    Ticket outer = opy_begin_serving(launch->ticket);
    launch->body(launch->data);
    opy_end_serving(outer);
}

#define SERVED serve_gnu_team, &(GnuLaunch){NULL, body, data, ticket}, threads
#define TEAM Outlined body, void *data, unsigned threads

HOOK(void, GOMP_parallel, (TEAM, unsigned flags))
{
    FORK_IN(REAL(GOMP_parallel)(SERVED, flags));
}

HOOK(unsigned, GOMP_parallel_reductions, (TEAM, unsigned flags))
{
    unsigned size;
    FORK_IN(GnuLaunch launch = {*(void **)data, body, data, ticket};
            size = REAL(GOMP_parallel_reductions)(serve_gnu_team, &launch, threads, flags));
    return size;
}

HOOK(void, GOMP_parallel_sections, (TEAM, unsigned sections, unsigned flags))
{
    FORK_IN(REAL(GOMP_parallel_sections)(SERVED, sections, flags));
}

#define CHUNKED_LOOP(name, schedule)                                                                                   \
    HOOK(void, name, (TEAM, long start, long end, long step, long chunk, unsigned flags))                              \
    {                                                                                                                  \
        opy_note_loop(opy_trips(start, end, step), schedule, (uint64_t)chunk);                                         \
        FORK_IN(REAL(name)(SERVED, start, end, step, chunk, flags));                                                   \
    }
#define RUNTIME_LOOP(name)                                                                                             \
    HOOK(void, name, (TEAM, long start, long end, long step, unsigned flags))                                          \
    {                                                                                                                  \
        opy_note_loop(opy_trips(start, end, step), SCHEDULE_RUNTIME, 0);                                               \
        FORK_IN(REAL(name)(SERVED, start, end, step, flags));                                                          \
    }
#define BARRIER(name)                                                                                                  \
    HOOK(void, name, (void))                                                                                           \
    {                                                                                                                  \
        WAIT_IN(REAL(name)());                                                                                         \
    }
#define CANCELLABLE_BARRIER(name)                                                                                      \
    HOOK(bool, name, (void))                                                                                           \
    {                                                                                                                  \
        bool is_cancelled;                                                                                             \
        WAIT_IN(is_cancelled = REAL(name)());                                                                          \
        return is_cancelled;                                                                                           \
    }

/* toolchain/runtime_build.py reads the names here too, for --wrap. */
#define EACH_ENTRY(make)                                                                                               \
    make(GOMP_parallel_loop_static, CHUNKED_LOOP, SCHEDULE_STATIC)                                                     \
    make(GOMP_parallel_loop_dynamic, CHUNKED_LOOP, SCHEDULE_DYNAMIC)                                                   \
    make(GOMP_parallel_loop_guided, CHUNKED_LOOP, SCHEDULE_GUIDED)                                                     \
    make(GOMP_parallel_loop_nonmonotonic_dynamic, CHUNKED_LOOP, SCHEDULE_DYNAMIC)                                      \
    make(GOMP_parallel_loop_nonmonotonic_guided, CHUNKED_LOOP, SCHEDULE_GUIDED)                                        \
    make(GOMP_parallel_loop_runtime, RUNTIME_LOOP)                                                                     \
    make(GOMP_parallel_loop_nonmonotonic_runtime, RUNTIME_LOOP)                                                        \
    make(GOMP_parallel_loop_maybe_nonmonotonic_runtime, RUNTIME_LOOP)                                                  \
    make(GOMP_barrier, BARRIER)                                                                                        \
    make(GOMP_loop_end, BARRIER)                                                                                       \
    make(GOMP_sections_end, BARRIER)                                                                                   \
    make(GOMP_barrier_cancel, CANCELLABLE_BARRIER)                                                                     \
    make(GOMP_loop_end_cancel, CANCELLABLE_BARRIER)                                                                    \
    make(GOMP_sections_end_cancel, CANCELLABLE_BARRIER)
#define DEFINE_ENTRY(name, shape, ...) shape(name, ##__VA_ARGS__)
#define LIST_ENTRY(name, ...) HOOK_ROW(name),
EACH_ENTRY(DEFINE_ENTRY)

#ifndef OPARI_PY_WRAPPED
const Hook *opy_gnu_hooks(void)
{
    static const Hook hooks[] = {HOOK_ROW(GOMP_parallel), HOOK_ROW(GOMP_parallel_reductions),
                                 HOOK_ROW(GOMP_parallel_sections), EACH_ENTRY(LIST_ENTRY){NULL, NULL, NULL}};
    return hooks;
}
#endif
