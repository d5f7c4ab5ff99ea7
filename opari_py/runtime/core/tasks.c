/* Tasks, on the thread that executes them.
 *
 * Clang cuts an untied task into parts, and a part returns to the scheduler without a probe. What it leaves open is
 * told from a task that is still running by the machine's stack: live code lies above the probe that asks.
 *
 * A task below a cut-off runs at once, inside the work of the task that made it. If such tasks are tiny, they are only
 * counted: their time stays the work of a task, and none of it is booked as waiting.
 */
#include "tasks.h"
#include "frames.h"
#include "tallies.h"
#include "unprobed.h"

#define TASK_KINDS (KIND(FRAME_TASK) | KIND(FRAME_ITERATION))

/* More than two probes called from one function can differ by, and less than a scheduler's frames take. */
#define SAME_CALLER 128
/* A thread times this many tasks inside others before it throttles any, a few milliseconds of probes. */
#define FREE_INNER_TASKS 32768
#define TASK_REVIEW_VISITS 64

/* Null unless the OpenMP library is LLVM's or one derived from it. No other moves a task. */
extern int __kmpc_omp_task(void *place, int thread, void *task) __attribute__((weak, visibility("default")));

static Frame *innermost_task(const Thread *thread)
{
    Frame *frame = thread->top;
    while (frame->kind == FRAME_PLAIN)
        frame--;
    return KIND(frame->kind) & TASK_KINDS ? frame : NULL;
}

/* Closes the tasks whose code has returned. Returns the frame of this same code, if it left one. */
static Frame *drop_returned_tasks(Thread *thread, uint64_t id, uintptr_t stack)
{
    Frame *task;
    while ((task = innermost_task(thread)) && task->stack && task->stack < stack) {
        task->whole = false;
        opy_unwind(thread, task - 1, read_clock());
    }
    return task && task->stack == stack && task->id == id ? task : NULL;
}

HOT bool is_in_work_of_task(const Thread *thread)
{
    const Frame *top = thread->top;
    return top->kind == FRAME_TASK && !top->waiting && !(top->id & OPARI_PY_ID_TOOL);
}

HOT void count_task(Thread *thread, Slot *slot, NodeCell *node)
{
    slot->until_trial--;
    node->untimed++;
    thread->inner_tasks++;
    thread->top->counted_tasks++;
}

/* Calls nothing. Inside a task's work the thread's team is still running. */
HOT bool count_quickly(Thread *thread, uint64_t id)
{
    Slot *slot = thread && is_in_work_of_task(thread) ? known_slot(thread, id) : NULL;
    if (!slot || slot->mode != SLOT_TINY_TASK || !slot->until_trial || thread->busy || LOAD(opy_core->off))
        return false;
    NodeCell *node = slot->node;
    if (UNLIKELY(!node || (node->parent_path != thread->top->path && !node->depth)))
        return false;
    count_task(thread, slot, node);
    return true;
}

/* A task without a frame is null. */
static Frame *open_task(Thread *thread, uint64_t id, Text descriptor)
{
    Slot *slot = is_in_work_of_task(thread) && !LOAD(opy_core->off) ? known_slot(thread, id) : NULL;
    bool is_throttled = slot && slot->mode == SLOT_TINY_TASK;
    NodeCell *node = is_throttled && slot->until_trial ? node_of(thread, slot, thread->top->path) : NULL;
    if (node) {
        count_task(thread, slot, node);
        return NULL;
    }
    thread->inner_tasks += slot && slot->region->may_throttle;
    Frame *frame = open_region(thread, id, descriptor, FRAME_TASK, false, true);
    if (frame && is_throttled) {
        frame->on_trial = true;
        slot->until_trial = BETWEEN_TRIALS;
        thread->inner_tasks_at_trial = thread->inner_tasks;
    }
    return frame;
}

/* After a visit that ran inside another task. A task is judged without the tasks inside it. */
static void review_task(Thread *thread, const Frame *closed)
{
    const NodeCell *node = closed->node;
    if (thread->inner_tasks < FREE_INNER_TASKS || (node->visits % TASK_REVIEW_VISITS && !closed->on_trial))
        return;
    Slot *slot = known_slot(thread, closed->id);
    uint64_t limit = opy_ticks_in(opy_core->throttle_ns);
    if (closed->on_trial) {
        uint64_t tasks = 1 + thread->inner_tasks - thread->inner_tasks_at_trial;
        if ((thread->cell->last - closed->start) / tasks >= GROWN * limit) {
            slot->mode = SLOT_TIMED;
            slot->until_trial = 0;
        }
    } else if (slot->mode == SLOT_TIMED && slot->region->may_throttle && !closed->stack &&
               node->own[false] < node->visits * limit) {
        slot->mode = SLOT_TINY_TASK;
        slot->until_trial = BETWEEN_TRIALS;
    }
}

static COLD void begin_part(uint64_t id, Text descriptor, uintptr_t stack, FrameKind kind)
{
    Thread *thread = claim_caller();
    if (UNLIKELY(!thread))
        return;
    if (UNLIKELY(thread->top->id & OPARI_PY_ID_TOOL))
        opy_take_back_task(thread);
    Frame *left = drop_returned_tasks(thread, id, stack);
    if (left) {
        left->whole = false;
        opy_unwind(thread, left - 1, read_clock());
    }
    uint32_t counted = thread->top->counted_tasks;
    Frame *frame = kind == FRAME_TASK ? open_task(thread, id, descriptor)
                                      : open_region(thread, id, descriptor, kind, false, false);
    /* Even if it is filtered, its end must not be taken for that of a counted task around it. */
    if (!frame && counted)
        thread->top->counted_tasks = counted + 1;
    if (frame && (kind == FRAME_ITERATION || (__kmpc_omp_task && known_slot(thread, id)->region->untied)))
        frame->stack = stack;
    if (frame && kind == FRAME_ITERATION)
        add_to_tally(thread, frame->path, TALLY_ITERATIONS, 0, 0);
    if (frame && frame->stack && kind == FRAME_TASK)
        thread->has_untied = thread->takes_long_way = true;
    release(thread);
}

void opy_task_begin(uint64_t id, Text descriptor, uintptr_t stack)
{
    if (!count_quickly(opy_local.thread, id))
        begin_part(id, descriptor, stack, FRAME_TASK);
}

void opy_iteration_begin(uint64_t id, uintptr_t stack)
{
    (void)may_log_tasks();
    begin_part(id, NO_TEXT, stack, FRAME_ITERATION);
}

void opy_task_resume(uint64_t id, uintptr_t stack)
{
    Thread *thread = __kmpc_omp_task ? claim_caller() : NULL;
    if (!thread)
        return;
    thread->has_untied = thread->takes_long_way = true;
    if (!drop_returned_tasks(thread, id, stack)) {
        Frame *frame = open_region(thread, id, NO_TEXT, FRAME_TASK, false, false);
        if (frame)
            frame->stack = stack;
    }
    release(thread);
}

/* The part that follows a taskwait starts with that region's exit. Run inside the same taskwait of another task, it
 * must not close that. */
bool opy_is_another_tasks(Thread *thread, uint64_t id, uintptr_t stack)
{
    const Frame *frame = opy_find_frame(thread, id, KIND(FRAME_PLAIN));
    return frame && frame->stack > stack + SAME_CALLER;
}

void opari_py_task_begin(uint64_t id, const char *descriptor)
{
    if (!count_quickly(opy_local.thread, id))
        begin_part(id, C_TEXT(descriptor), STACK_DEPTH, FRAME_TASK);
}

void opari_py_task_resume(uint64_t id)
{
    opy_task_resume(id, STACK_DEPTH);
}

void opari_py_iteration_begin(uint64_t id)
{
    opy_iteration_begin(id, STACK_DEPTH);
}

static COLD void end_part(uint64_t id)
{
    Thread *thread = claim_caller_in(id);
    if (UNLIKELY(!thread))
        return;
    Frame *host = innermost_task(thread);
    if (host && host->counted_tasks) {
        /* The counted task has left a region open. */
        opy_unwind(thread, host, read_clock());
        host->counted_tasks--;
    } else if (surface(thread, id, TASK_KINDS)) {
        close_frame(thread, read_clock());
        if (is_in_work_of_task(thread))
            review_task(thread, thread->top + 1);
    }
    release(thread);
}

void opari_py_task_end(uint64_t id)
{
    Thread *thread = opy_local.thread;
    if (thread && thread->top->counted_tasks && !thread->busy)
        thread->top->counted_tasks--;
    else
        end_part(id);
}
