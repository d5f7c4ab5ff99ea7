/* Notes which lock a thread takes and frees. The probes around a lock routine never see its argument. */
#include "hooks.h"
#include "lock_holds.h"

#include <stdlib.h>

static COLD void note_lock(opari_py_event_kind kind, const void *lock)
{
    if (kind == OPARI_PY_LOCK_TAKEN)
        opy_note_lock_taken(lock);
    else
        opy_note_lock_freed(lock);
    if (opy_local.thread && opy_local.thread->buffer)
        opari_py_trace(&(opari_py_event){.kind = (uint8_t)kind, .token = (uintptr_t)lock});
}

/* Both events fall inside the time that the lock is held, so their times give the order of its holders. */
#define SET_LOCK(name)                                                                                                 \
    HOOK(void, name, (void *lock))                                                                                     \
    {                                                                                                                  \
        REAL(name)(lock);                                                                                              \
        if (!count_hold(thread_at_hand()))                                                                             \
            note_lock(OPARI_PY_LOCK_TAKEN, lock);                                                                      \
    }
#define TEST_LOCK(name)                                                                                                \
    HOOK(int, name, (void *lock))                                                                                      \
    {                                                                                                                  \
        int result = REAL(name)(lock);                                                                                 \
        if (result && !count_hold(thread_at_hand()))                                                                   \
            note_lock(OPARI_PY_LOCK_TAKEN, lock);                                                                      \
        return result;                                                                                                 \
    }
#define UNSET_LOCK(name)                                                                                               \
    HOOK(void, name, (void *lock))                                                                                     \
    {                                                                                                                  \
        if (!has_no_use_for_hold(thread_at_hand()))                                                                    \
            note_lock(OPARI_PY_LOCK_FREED, lock);                                                                      \
        REAL(name)(lock);                                                                                              \
    }

/* Each for C and for Fortran. */
#define LOCK_ROUTINES(make, verb, shape)                                                                               \
    make(omp_##verb##_lock, shape) make(omp_##verb##_lock_, shape)                                                     \
    make(omp_##verb##_nest_lock, shape) make(omp_##verb##_nest_lock_, shape)
#define EACH_LOCK_ROUTINE(make)                                                                                        \
    LOCK_ROUTINES(make, set, SET_LOCK) LOCK_ROUTINES(make, test, TEST_LOCK) LOCK_ROUTINES(make, unset, UNSET_LOCK)
#define DEFINE_LOCK_ROUTINE(name, shape) shape(name)
#define LIST_LOCK_ROUTINE(name, shape) HOOK_ROW(name),
EACH_LOCK_ROUTINE(DEFINE_LOCK_ROUTINE)

/* An OMPT tool would take a hook for the routine's caller. */
const Hook *opy_lock_hooks(void)
{
    static const Hook hooks[] = {EACH_LOCK_ROUTINE(LIST_LOCK_ROUTINE){NULL, NULL, NULL}};
    return getenv("OMP_TOOL_LIBRARIES") ? NULL : hooks;
}
