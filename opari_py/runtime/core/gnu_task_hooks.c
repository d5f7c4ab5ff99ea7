/* Hooks for the calls by which code compiled by GCC makes tasks. */
#include "gnu_task_log.h"
#include "hooks.h"
#include "library_calls.h"
#include "steps.h"
#include "threads.h"

/* As gomp-constants.h has them. */
enum { GNU_TASK_DEPEND = 8, GNU_TASK_UP = 256, GNU_TASK_GRAINSIZE = 512, GNU_TASK_NOGROUP = 2048 };

typedef void (*GnuTask)(void *data);
#define GNU_TASK GnuTask body, void *data, void (*copy)(void *, void *), long size, long alignment

#define GNU_CLAUSES bool may_defer, unsigned flags, void **depend, int priority, void *detach

HOOK(void, GOMP_task, (GNU_TASK, GNU_CLAUSES));

HOT void make_gnu_task(GNU_TASK, GNU_CLAUSES)
{
    bool runs_at_once = !may_defer && !(flags & GNU_TASK_DEPEND);
    if (runs_at_once && opy_local.unseen_makings) {
        opy_local.unseen_makings--;
        REAL(GOMP_task)(body, data, copy, size, alignment, may_defer, flags, depend, priority, detach);
        return;
    }
    /* A task that is not deferred, by its clause or by the library's choice, awaits its dependences in this call. */
    Wait waiting = flags & GNU_TASK_DEPEND ? opy_begin_waiting() : NO_WAIT;
    TimedCall call = runs_at_once ? opy_begin_undeferred() : opy_begin_call(TALLY_TASKS);
    REAL(GOMP_task)(body, data, copy, size, alignment, may_defer, flags, depend, priority, detach);
    if (waiting.id)
        opy_end_waiting(waiting, true);
    else if (UNLIKELY(call.tally))
        opy_end_call(call);
}

__attribute__((section(HOOKS_SECTION))) static COLD void make_logged_gnu_task(GNU_TASK, GNU_CLAUSES)
{
    GnuRoom room;
    GnuTaskData task = {body, data, copy, size, alignment};
    opy_label_gnu_task(&task, &room, may_defer, flags, depend);
    make_gnu_task(task.body, task.data, task.copy, task.size, task.alignment, may_defer, flags, depend, priority, detach);
    opy_log(STEP_CREATED, 0);
}

HOOK(void, GOMP_task, (GNU_TASK, GNU_CLAUSES))
{
    if (may_log_tasks())
        make_logged_gnu_task(body, data, copy, size, alignment, may_defer, flags, depend, priority, detach);
    else
        make_gnu_task(body, data, copy, size, alignment, may_defer, flags, depend, priority, detach);
}

static COLD void run_gnu_iterations(void *data, const StandIn *loop)
{
    opari_py_iteration_begin(loop->id);
    ((GnuTask)loop->body)(data);
    opari_py_task_end(loop->id);
}

#define GNU_STAND_IN(row)                                                                                              \
    static void gnu_stand_in_##row(void *data)                                                                         \
    {                                                                                                                  \
        run_gnu_iterations(data, &opy_stand_ins[row]);                                                                 \
    }
#define GNU_STAND_IN_NAME(row) gnu_stand_in_##row,
EACH_STAND_IN(GNU_STAND_IN)
static const GnuTask gnu_stand_ins[STAND_INS] = {EACH_STAND_IN(GNU_STAND_IN_NAME)};

#define GNU_TASKLOOP(name, type, trips)                                                                                \
    HOOK(void, name, (GNU_TASK, unsigned flags, unsigned long tasks, int priority, type start, type end, type step))   \
    {                                                                                                                  \
        if (may_log_tasks())                                                                                           \
            log_taskloop(trips, flags & GNU_TASK_GRAINSIZE, tasks);                                                    \
        int row = opy_stand_in_for((AnyEntry)body);                                                                    \
        Wait waiting = row < 0 || flags & GNU_TASK_NOGROUP ? NO_WAIT : opy_begin_waiting();                            \
        body = row < 0 ? body : gnu_stand_ins[row];                                                                    \
        REAL(name)(body, data, copy, size, alignment, flags, tasks, priority, start, end, step);                       \
        opy_end_waiting(waiting, true);                                                                                \
    }

GNU_TASKLOOP(GOMP_taskloop, long, opy_trips(start, end, step))
GNU_TASKLOOP(GOMP_taskloop_ull, unsigned long long, opy_unsigned_trips(flags & GNU_TASK_UP, start, end, step))

#ifndef OPARI_PY_WRAPPED
/* toolchain/runtime_build.py reads these rows too, for --wrap. */
const Hook *opy_gnu_task_hooks(void)
{
    static const Hook hooks[] = {
        HOOK_ROW(GOMP_task), HOOK_ROW(GOMP_taskloop), HOOK_ROW(GOMP_taskloop_ull), {NULL, NULL, NULL}};
    return hooks;
}
#endif
