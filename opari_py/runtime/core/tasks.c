/* Tasks, on the thread that executes them.
 *
 * Clang cuts an untied task into parts, and a part returns to the scheduler without a probe. What it leaves open is
 * told from a task that is still running by the machine's stack: live code lies above the probe that asks.
 */
#include "tasks.h"
#include "frames.h"
#include "tallies.h"
#include "unprobed.h"

#define TASK_KINDS (KIND(FRAME_TASK) | KIND(FRAME_ITERATION))

/* More than two probes called from one function can differ by, and less than a scheduler's frames take. */
#define SAME_CALLER 128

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

static void begin_part(uint64_t id, Text descriptor, uintptr_t stack, FrameKind kind, bool visit)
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
    Frame *frame = open_region(thread, id, descriptor, kind, false, visit);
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
    begin_part(id, descriptor, stack, FRAME_TASK, true);
}

void opy_iteration_begin(uint64_t id, uintptr_t stack)
{
    begin_part(id, NO_TEXT, stack, FRAME_ITERATION, false);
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
    opy_task_begin(id, C_TEXT(descriptor), STACK_DEPTH);
}

void opari_py_task_resume(uint64_t id)
{
    opy_task_resume(id, STACK_DEPTH);
}

void opari_py_iteration_begin(uint64_t id)
{
    opy_iteration_begin(id, STACK_DEPTH);
}

void opari_py_task_end(uint64_t id)
{
    Thread *thread = claim_caller_in(id);
    if (UNLIKELY(!thread))
        return;
    if (surface(thread, id, TASK_KINDS))
        close_frame(thread, read_clock());
    release(thread);
}
