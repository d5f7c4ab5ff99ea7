/* Hooks for the calls by which tasks are given to LLVM's and Intel's library. */
#include "hooks.h"
#include "library_calls.h"
#include "steps.h"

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

/* kmp_depend_info_t, and its flags. */
typedef struct {
    uintptr_t address;
    size_t length;
    uint8_t flags;
} LlvmDependence;
enum { LLVM_DEPEND_OUT = 2, LLVM_DEPEND_MUTEX = 4, LLVM_TASKLOOP_GRAINSIZE = 1 };

/* While tasks are logged, each routine has a stand-in that logs its runs. A task's address is its token. */
static LlvmRoutine logged_routines[STAND_INS];

static COLD int32_t run_logged_llvm_task(int32_t thread, LlvmTask *task, int row)
{
    if (may_log_tasks())
        opy_log(STEP_RUN, (uintptr_t)task);
    int32_t status = LOAD(logged_routines[row])(thread, task);
    opy_log(STEP_RETURN, 0);
    return status;
}

#define LOGGING_STAND_IN(row)                                                                                          \
    static int32_t logging_stand_in_##row(int32_t thread, LlvmTask *task)                                              \
    {                                                                                                                  \
        return run_logged_llvm_task(thread, task, row);                                                                \
    }
#define LOGGING_STAND_IN_NAME(row) logging_stand_in_##row,
EACH_STAND_IN(LOGGING_STAND_IN)

static bool give_logging_stand_in(LlvmTask *task)
{
    static const LlvmRoutine stand_ins[STAND_INS] = {EACH_STAND_IN(LOGGING_STAND_IN_NAME)};
    for (int row = 0; row < STAND_INS; row++) {
        LlvmRoutine known = LOAD(logged_routines[row]);
        if ((!known && __atomic_compare_exchange_n(&logged_routines[row], &known, task->routine, false,
                                                   __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) || known == task->routine) {
            task->routine = stand_ins[row];
            return true;
        }
    }
    return false;
}

static COLD void log_llvm_task(LlvmTask *task, int32_t count, const LlvmDependence *list)
{
    opy_log(STEP_CREATE, (uintptr_t)task);
    if (!give_logging_stand_in(task))
        opy_log(STEP_TRAITS, TASK_UNLABELLED);
    for (const LlvmDependence *each = list; count && each < list + count; each++) {
        bool writes = each->flags & LLVM_DEPEND_OUT;
        opy_log(each->flags & LLVM_DEPEND_MUTEX ? STEP_EXCLUDES : writes ? STEP_WRITES : STEP_READS, each->address);
    }
}

HOOK(int32_t, __kmpc_omp_task, (TASK_CALL))
{
    int32_t status;
    if (task->part) {
        if (UNLIKELY(opy_local.thread && opy_local.thread->notes_steps))
            opy_log(STEP_TRAITS, TASK_GOES_ON);
        return REAL(__kmpc_omp_task)(place, thread, task);
    }
    bool is_logged = may_log_tasks();
    if (is_logged)
        log_llvm_task(task, 0, NULL);
    COUNT_AND_SAMPLE(TALLY_TASKS, status = REAL(__kmpc_omp_task)(place, thread, task));
    if (is_logged)
        opy_log(STEP_CREATED, 0);
    return status;
}

HOOK(int32_t, __kmpc_omp_task_with_deps, (TASK_CALL, DEPENDENCES))
{
    int32_t status;
    bool is_logged = may_log_tasks();
    if (is_logged)
        log_llvm_task(task, count, list);
    COUNT_AND_SAMPLE(TALLY_TASKS, status = REAL(__kmpc_omp_task_with_deps)(place, thread, task, count, list,
                                                                           unaliased_count, unaliased));
    if (is_logged)
        opy_log(STEP_CREATED, 0);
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
/* Both bounds belong to the loop. */
#define LOG_LLVM_TASKLOOP                                                                                              \
    if (may_log_tasks())                                                                                               \
    log_taskloop(opy_trips(*(int64_t *)low, *(int64_t *)high + (step > 0 ? 1 : -1), step),                             \
                 kind == LLVM_TASKLOOP_GRAINSIZE, kind ? grain : 0)
#define TASKLOOP_ARGUMENTS place, thread, task, may_defer, low, high, step, nogroup, kind, grain

HOOK(void, __kmpc_taskloop, (TASKLOOP_CALL, void *copy))
{
    LOG_LLVM_TASKLOOP;
    time_its_copies(task);
    REAL(__kmpc_taskloop)(TASKLOOP_ARGUMENTS, copy);
}

HOOK(void, __kmpc_taskloop_5, (TASKLOOP_CALL, int is_strict, void *copy))
{
    LOG_LLVM_TASKLOOP;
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
