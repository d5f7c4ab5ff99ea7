/* Tasks. Each carries its region's id from its creation to the threads that run it. */
#include "host.h"

#define TASK_OF_LOOP (UINT64_C(1) << 62)
#define TASK_STARTED (UINT64_C(1) << 63)

/* A target task's value is never such an id. */
static uint64_t region_of(const ToolData *task)
{
    return task && task->value & OPARI_PY_ID_TOOL ? task->value & ~(TASK_OF_LOOP | TASK_STARTED) : 0;
}

static void on_host_task_create(ToolData *parent, const void *frame, ToolData *task, int flags, int has_dependences,
                                const void *return_address)
{
    const Mark *outer = oph_innermost();
    if (flags & TASK_TASKWAIT) {
        /* A wait for dependences is reported as a task. */
        Mark mark = {MARK_SYNC, .key = (uintptr_t)task, .id = oph_region(return_address, "taskwait", "role=taskwait")};
        opari_py_open(mark.id, OPARI_PY_PLAIN, true, true);
        oph_push(mark);
    } else if (opo_defer(task, flags, return_address) || !(flags & TASK_EXPLICIT)) {
        return;
    } else if (outer && outer->kind == MARK_WORK && outer->key == WORK_TASKLOOP) {
        task->value = outer->id ? outer->id | TASK_OF_LOOP : 0;
    } else if (oph_is_in_library(return_address) && region_of(parent) && parent->value & TASK_OF_LOOP) {
        task->value = parent->value & ~TASK_STARTED; /* a long loop is divided by its own tasks */
    } else {
        task->value = oph_region(return_address, "task", "role=task");
    }
}

static void start_task(ToolData *task, const ToolData *interrupted)
{
    uint64_t id = region_of(task);
    bool is_of_loop = task->value & TASK_OF_LOOP;
    bool is_visit = !is_of_loop && !(task->value & TASK_STARTED);
    opari_py_open(id, is_of_loop ? OPARI_PY_ITERATION : OPARI_PY_TASK, false, is_visit);
    oph_push((Mark){MARK_TASK, .key = (uintptr_t)task, .id = id, .address = interrupted});
    task->value |= TASK_STARTED;
}

static void on_task_schedule(ToolData *prior, int status, ToolData *next)
{
    const Mark *running = prior ? oph_find(MARK_TASK, (uintptr_t)prior) : NULL;
    switch (status) {
    case TASKWAIT_COMPLETE:
        opari_py_close(oph_pop(MARK_SYNC, (uintptr_t)prior).id, true);
        break;
    case TASK_COMPLETE:
    case TASK_CANCEL:
    case TASK_DETACH:
        if (running)
            opari_py_close(oph_pop(MARK_TASK, (uintptr_t)prior).id, true);
        if (region_of(next) && !(next->value & TASK_STARTED))
            start_task(next, prior);
        break;
    case TASK_YIELD:
    case TASK_SWITCH:
        /* An untied task gives its thread back, and goes on later. */
        if (running && running->address == next)
            opari_py_close(oph_pop(MARK_TASK, (uintptr_t)prior).id, false);
        else if (region_of(next))
            start_task(next, prior);
        break;
    }
}

void oph_listen_to_tasks(void)
{
    opo_listen(CALLBACK_TASK_CREATE, (Routine)on_host_task_create, SET_ALWAYS);
    opo_listen(CALLBACK_TASK_SCHEDULE, (Routine)on_task_schedule, SET_ALWAYS);
}
