/* Hooks for the calls by which tasks are given to LLVM's and Intel's library. */
#include "hooks.h"
#include "library_calls.h"

/* How kmp.h's kmp_task_t begins. An untied task is handed in again for each of its parts. */
typedef struct LlvmTask LlvmTask;
typedef int32_t (*LlvmRoutine)(int32_t thread, LlvmTask *task);
struct LlvmTask {
    void *shared;
    LlvmRoutine routine;
    int32_t part;
};

#define TASK_CALL void *place, int32_t thread, LlvmTask *task
#define DEPENDENCES int32_t count, void *list, int32_t unaliased_count, void *unaliased

HOOK(int32_t, __kmpc_omp_task, (TASK_CALL))
{
    int32_t status;
    if (task->part)
        return REAL(__kmpc_omp_task)(place, thread, task);
    COUNT_AND_SAMPLE(TALLY_TASKS, status = REAL(__kmpc_omp_task)(place, thread, task));
    return status;
}

HOOK(int32_t, __kmpc_omp_task_with_deps, (TASK_CALL, DEPENDENCES))
{
    int32_t status;
    COUNT_AND_SAMPLE(TALLY_TASKS, status = REAL(__kmpc_omp_task_with_deps)(place, thread, task, count, list,
                                                                           unaliased_count, unaliased));
    return status;
}

/* An undeferred task awaits its dependences in one of these two. */
HOOK(void, __kmpc_omp_wait_deps, (void *place, int32_t thread, DEPENDENCES))
{
    Wait waiting = opy_begin_waiting();
    REAL(__kmpc_omp_wait_deps)(place, thread, count, list, unaliased_count, unaliased);
    opy_end_waiting(waiting, true);
}

HOOK(void, __kmpc_omp_taskwait_deps_51, (void *place, int32_t thread, DEPENDENCES, int32_t has_nowait))
{
    Wait waiting = opy_begin_waiting();
    REAL(__kmpc_omp_taskwait_deps_51)(place, thread, count, list, unaliased_count, unaliased, has_nowait);
    opy_end_waiting(waiting, true);
}

static COLD int32_t run_llvm_iterations(int32_t thread, LlvmTask *task, const StandIn *loop)
{
    opari_py_iteration_begin(loop->id);
    int32_t status = ((LlvmRoutine)loop->body)(thread, task);
    opari_py_task_end(loop->id);
    return status;
}

#define LLVM_STAND_IN(row)                                                                                             \
    static int32_t llvm_stand_in_##row(int32_t thread, LlvmTask *task)                                                 \
    {                                                                                                                  \
        return run_llvm_iterations(thread, task, &opy_stand_ins[row]);                                                 \
    }
#define LLVM_STAND_IN_NAME(row) llvm_stand_in_##row,
EACH_STAND_IN(LLVM_STAND_IN)

/* The library copies this one task for each share of the iterations. */
static void time_its_copies(LlvmTask *pattern)
{
    static const LlvmRoutine stand_ins[STAND_INS] = {EACH_STAND_IN(LLVM_STAND_IN_NAME)};
    int row = opy_stand_in_for((AnyEntry)pattern->routine);
    if (row >= 0)
        pattern->routine = stand_ins[row];
}

#define TASKLOOP_CALL TASK_CALL, int may_defer, void *low, void *high, int64_t step, int nogroup, int kind, uint64_t grain
#define TASKLOOP_ARGUMENTS place, thread, task, may_defer, low, high, step, nogroup, kind, grain

HOOK(void, __kmpc_taskloop, (TASKLOOP_CALL, void *copy))
{
    time_its_copies(task);
    REAL(__kmpc_taskloop)(TASKLOOP_ARGUMENTS, copy);
}

HOOK(void, __kmpc_taskloop_5, (TASKLOOP_CALL, int is_strict, void *copy))
{
    time_its_copies(task);
    REAL(__kmpc_taskloop_5)(TASKLOOP_ARGUMENTS, is_strict, copy);
}

HOOK(void, __kmpc_end_taskgroup, (void *place, int32_t thread))
{
    Wait waiting = opy_is_in_bare_taskloop() ? opy_begin_waiting() : NO_WAIT;
    REAL(__kmpc_end_taskgroup)(place, thread);
    opy_end_waiting(waiting, true);
}

const Hook *opy_llvm_task_hooks(void)
{
    static const Hook hooks[] = {
        HOOK_ROW(__kmpc_omp_task),  HOOK_ROW(__kmpc_omp_task_with_deps), HOOK_ROW(__kmpc_omp_wait_deps),
        HOOK_ROW(__kmpc_taskloop),  HOOK_ROW(__kmpc_taskloop_5),         HOOK_ROW(__kmpc_omp_taskwait_deps_51),
        HOOK_ROW(__kmpc_end_taskgroup), {NULL, NULL, NULL},
    };
    return hooks;
}
