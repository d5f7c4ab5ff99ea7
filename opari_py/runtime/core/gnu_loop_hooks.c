/* Hooks for the calls by which GCC's library hands out a loop's iterations. Under a static schedule there are none. */
#include "hooks.h"
#include "library_calls.h"
#include "steps.h"

typedef unsigned long long ull;

#define NEXT_CHUNK(name, type)                                                                                         \
    HOOK(bool, name, (type *first, type *last))                                                                        \
    {                                                                                                                  \
        bool has_more;                                                                                                 \
        COUNT_AND_SAMPLE(TALLY_CHUNKS, has_more = REAL(name)(first, last));                                            \
        NOTE_CHUNK(has_more, *first, *last, false);                                                                    \
        return has_more;                                                                                               \
    }

#define WITH_CHUNK(type) type chunk,
#define WITHOUT_CHUNK(type)
#define LOOP_HOOKS(kind, schedule, CHUNK, size)                                                                        \
    HOOK(bool, GOMP_loop_##kind##_start, (long start, long end, long step, CHUNK(long) long *first, long *last))       \
    {                                                                                                                  \
        opy_note_loop(opy_trips(start, end, step), schedule, (uint64_t)(size));                                        \
        bool has_more = REAL(GOMP_loop_##kind##_start)(start, end, step, CHUNK() first, last);                         \
        NOTE_CHUNK(has_more, *first, *last, false);                                                                    \
        return has_more;                                                                                               \
    }                                                                                                                  \
    HOOK(bool, GOMP_loop_ull_##kind##_start, (bool up, ull start, ull end, ull step, CHUNK(ull) ull *first, ull *last)) \
    {                                                                                                                  \
        opy_note_loop(opy_unsigned_trips(up, start, end, step), schedule, size);                                       \
        bool has_more = REAL(GOMP_loop_ull_##kind##_start)(up, start, end, step, CHUNK() first, last);                 \
        NOTE_CHUNK(has_more, *first, *last, false);                                                                    \
        return has_more;                                                                                               \
    }                                                                                                                  \
    NEXT_CHUNK(GOMP_loop_##kind##_next, long)                                                                          \
    NEXT_CHUNK(GOMP_loop_ull_##kind##_next, ull)

#define LOOP_ROWS(kind, schedule, CHUNK, size)                                                                         \
    HOOK_ROW(GOMP_loop_##kind##_start), HOOK_ROW(GOMP_loop_ull_##kind##_start), HOOK_ROW(GOMP_loop_##kind##_next),     \
        HOOK_ROW(GOMP_loop_ull_##kind##_next),

/* An ordered loop is not among them: its call for the next chunk also waits for its turn. */
#define EACH_SCHEDULE(make)                                                                                            \
    make(dynamic, SCHEDULE_DYNAMIC, WITH_CHUNK, chunk)                                                                 \
    make(nonmonotonic_dynamic, SCHEDULE_DYNAMIC, WITH_CHUNK, chunk)                                                    \
    make(guided, SCHEDULE_GUIDED, WITH_CHUNK, chunk)                                                                   \
    make(nonmonotonic_guided, SCHEDULE_GUIDED, WITH_CHUNK, chunk)                                                      \
    make(runtime, SCHEDULE_RUNTIME, WITHOUT_CHUNK, 0)                                                                  \
    make(nonmonotonic_runtime, SCHEDULE_RUNTIME, WITHOUT_CHUNK, 0)                                                     \
    make(maybe_nonmonotonic_runtime, SCHEDULE_RUNTIME, WITHOUT_CHUNK, 0)

EACH_SCHEDULE(LOOP_HOOKS)

const Hook *opy_gnu_loop_hooks(void)
{
    static const Hook hooks[] = {EACH_SCHEDULE(LOOP_ROWS){NULL, NULL, NULL}};
    return hooks;
}
