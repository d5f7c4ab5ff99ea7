/* Hooks for the calls by which LLVM's and Intel's library hands out a loop's iterations. */
#include "hooks.h"
#include "library_calls.h"
#include "steps.h"

/* kmp.h's sched_type, whose upper bits are modifiers. Ordered loops and `distribute` have other numbers. */
enum { KMP_STATIC_CHUNKED = 33, KMP_STATIC, KMP_DYNAMIC, KMP_GUIDED, KMP_RUNTIME, KMP_AUTO, KMP_MODIFIERS = 3 << 29 };

static void note_llvm_loop(int32_t kind, uint64_t trips, int64_t chunk)
{
    static const Schedule schedules[] = {SCHEDULE_STATIC, SCHEDULE_STATIC,  SCHEDULE_DYNAMIC,
                                         SCHEDULE_GUIDED, SCHEDULE_RUNTIME, SCHEDULE_AUTO};
    kind &= ~KMP_MODIFIERS;
    if (kind >= KMP_STATIC_CHUNKED && kind <= KMP_AUTO)
        opy_note_loop(trips, schedules[kind - KMP_STATIC_CHUNKED], kind == KMP_STATIC ? 0 : (uint64_t)chunk);
}

/* Both bounds belong to the loop. */
#define TRIPS_THROUGH(low, high, step)                                                                                 \
    (!(step) || ((step) > 0 ? (high) < (low) : (high) > (low)) ? 0                                                     \
     : (step) > 0 ? ((uint64_t)(high) - (uint64_t)(low)) / (uint64_t)(step) + 1                                        \
                  : ((uint64_t)(low) - (uint64_t)(high)) / -(uint64_t)(step) + 1)

#define CALLER void *place, int32_t thread
#define WIDTH_HOOKS(width, Bound, Step)                                                                                \
    HOOK(void, __kmpc_for_static_init_##width,                                                                         \
         (CALLER, int32_t kind, int32_t *is_last, Bound *low, Bound *high, Step *stride, Step step, Step chunk))       \
    {                                                                                                                  \
        note_llvm_loop(kind, TRIPS_THROUGH(*low, *high, step), chunk);                                                 \
        REAL(__kmpc_for_static_init_##width)(place, thread, kind, is_last, low, high, stride, step, chunk);            \
    }                                                                                                                  \
    HOOK(void, __kmpc_dispatch_init_##width, (CALLER, int32_t kind, Bound low, Bound high, Step step, Step chunk))     \
    {                                                                                                                  \
        note_llvm_loop(kind, TRIPS_THROUGH(low, high, step), chunk);                                                   \
        REAL(__kmpc_dispatch_init_##width)(place, thread, kind, low, high, step, chunk);                               \
    }                                                                                                                  \
    HOOK(int, __kmpc_dispatch_next_##width, (CALLER, int32_t *is_last, Bound *low, Bound *high, Step *step))           \
    {                                                                                                                  \
        int has_more;                                                                                                  \
        COUNT_AND_SAMPLE(TALLY_CHUNKS,                                                                                 \
                         has_more = REAL(__kmpc_dispatch_next_##width)(place, thread, is_last, low, high, step));      \
        NOTE_CHUNK(has_more, *low, *high, true);                                                                       \
        return has_more;                                                                                               \
    }
#define WIDTH_ROWS(width, Bound, Step)                                                                                 \
    HOOK_ROW(__kmpc_for_static_init_##width), HOOK_ROW(__kmpc_dispatch_init_##width),                                  \
        HOOK_ROW(__kmpc_dispatch_next_##width),
#define EACH_WIDTH(make)                                                                                               \
    make(4, int32_t, int32_t) make(4u, uint32_t, int32_t) make(8, int64_t, int64_t) make(8u, uint64_t, int64_t)

EACH_WIDTH(WIDTH_HOOKS)

const Hook *opy_llvm_loop_hooks(void)
{
    static const Hook hooks[] = {EACH_WIDTH(WIDTH_ROWS){NULL, NULL, NULL}};
    return hooks;
}
