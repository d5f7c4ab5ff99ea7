/* The cost of a loop's iterations, in the order in which each thread ran them.
 *
 * The probe names no variable of the loop's: the reader finds each iteration's index from the schedule.
 */
#include "frames.h"
#include "probes.h"
#include "steps.h"

static COLD void begin_visit(Thread *thread)
{
    static const VisitPlan plan = {.first_log2 = 6, .per_doubling_log2 = 4, .most_bins = 1024};
    thread->loop_start = thread->top->start;
    if (!opy_begin_loop_visit(thread, &thread->loop, &plan))
        return;
    thread->loop->visit.is_probed = true;
    thread->loop->bin[0].size = 1;
    opy_choose_way(thread);
}

/* For a claimed thread, whose time is charged up to the loop's end. */
void opy_end_loop_visit(Thread *thread)
{
    LoopRecorder *loop = thread->loop;
    advance_bin(loop, thread->cell->last);
    loop->bin[loop->bins - 1].size -= loop->left;
    opy_store_loop_visit(loop);
    opy_choose_way(thread);
}

void opy_note_loop_step(Thread *thread)
{
    LoopRecorder *loop = thread->loop;
    size_t depth = (size_t)(thread->top - thread->frames);
    if (depth < loop->depth) {
        opy_end_loop_visit(thread);
        return;
    }
    advance_bin(loop, thread->cell->last);
    if (depth < loop->task_depth)
        loop->task_depth = 0;
    if (!loop->task_depth && (thread->top->kind == FRAME_TASK || thread->top->kind == FRAME_ITERATION))
        loop->task_depth = depth;
    loop->is_paused = thread->top->waiting || loop->task_depth;
}

void opari_py_next_iteration(uint64_t id)
{
    Thread *thread = opy_local.thread;
    if (UNLIKELY(!thread || thread->top->id != id || thread->busy))
        return;
    LoopRecorder *loop = thread->loop;
    if (loop && loop->depth) {
        /* A loop of a nested team is part of this one's iteration. */
        if (thread->top != thread->frames + loop->depth)
            return;
        if (loop->left) {
            loop->left--;
            return;
        }
        occupy(thread);
        opy_next_bin(thread, loop);
        loop->bin[loop->bins - 1].size = loop->stride;
        release(thread);
    } else if (UNLIKELY(thread->loop_start != thread->top->start)) {
        occupy(thread);
        begin_visit(thread);
        release(thread);
    }
}

FORTRAN(next_iteration, (const uint64_t *id))
{
    opari_py_next_iteration(*id);
}
