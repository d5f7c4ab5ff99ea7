/* The cost of a loop's iterations, in the order in which each thread ran them.
 *
 * The probe names no variable of the loop's: the reader finds each iteration's index from the schedule. A thread keeps
 * bins of equally many iterations, and joins neighbours when they run out. Of many visits only some are recorded, and
 * every thread of a team picks the same ones.
 */
#include "frames.h"
#include "probes.h"
#include "steps.h"
#include "store.h"

/* All visits up to this one are recorded, and then so many each time their number doubles. */
#define FIRST_VISITS 64
#define VISITS_PER_DOUBLING_LOG2 4
#define FEWEST_BINS 8

/* A larger team has the same number of bins in all. */
static uint32_t bins_for(uint64_t number, int size)
{
    uint32_t bins = number <= 4 ? MOST_BINS : number <= FIRST_VISITS ? MOST_BINS / 4 : MOST_BINS / 16;
    for (; size > 2 && bins > FEWEST_BINS; size /= 2)
        bins /= 2;
    return bins;
}

/* How many visits this one stands for, or 0. The choice is scrambled, so that no pattern of visits can hide from it. */
static uint64_t weight_of(uint64_t number)
{
    if (number <= FIRST_VISITS)
        return 1;
    unsigned shift = 63 - (unsigned)__builtin_clzll(number - 1) - VISITS_PER_DOUBLING_LOG2;
    uint64_t width = UINT64_C(1) << shift, block = (number - 1) >> shift;
    return (number - 1) % width == (opari_py_hash(shift, &block, sizeof block) >> 24) % width ? width : 0;
}

/* Visits in a team of one are counted apart, since the other threads have not had them. */
static uint64_t number_of_visit(Thread *thread, const NodeCell *node, int size)
{
    uint64_t *alone = opari_py_table_get(&thread->lone_visits, (uintptr_t)node, 0);
    if (size == 1 && !alone && (alone = opari_py_allocate(sizeof *alone)))
        opari_py_table_put(&thread->lone_visits, (uintptr_t)node, 0, alone);
    if (!alone)
        return node->visits;
    return size == 1 ? ++*alone : node->visits - *alone;
}

/* It tells one execution of a team from all others. */
static uint64_t time_of_fork(const Thread *thread)
{
    const Frame *frame = thread->top;
    while (frame > thread->frames && !(KIND(frame->kind) & TEAM_KINDS))
        frame--;
    if (frame->kind == FRAME_MEMBER && thread->seat)
        return LOAD(thread->seat->team->cells[thread->seat->cell->round % 2]->forked_at);
    return frame->start;
}

static void advance(LoopRecorder *loop, uint64_t now)
{
    if (!loop->is_paused && now > loop->since)
        loop->bin_ticks += now - loop->since;
    loop->since = now;
}

static void open_bin(const Thread *thread, LoopRecorder *loop)
{
    loop->bin[loop->bins++] = (LoopBin){0, loop->visit.is_by_chunk ? thread->latest_chunk : loop->since};
    loop->left = loop->visit.stride - 1;
    loop->bin_ticks = 0;
}

static COLD void next_bin(Thread *thread, LoopRecorder *loop)
{
    advance(loop, read_clock());
    loop->bin[loop->bins - 1].ticks = loop->bin_ticks;
    if (loop->bins == loop->capacity) {
        loop->bins /= 2;
        loop->visit.stride *= 2;
        for (uint32_t i = 0; i < loop->bins; i++)
            loop->bin[i] = (LoopBin){loop->bin[2 * i].ticks + loop->bin[2 * i + 1].ticks, loop->bin[2 * i].key};
    }
    open_bin(thread, loop);
}

static COLD void begin_visit(Thread *thread)
{
    const Frame *frame = thread->top;
    int size = omp_get_num_threads ? omp_get_num_threads() : 1;
    uint64_t number = number_of_visit(thread, frame->node, size), weight = weight_of(number);
    thread->loop_start = frame->start;
    if (!weight || !frame->whole || (!thread->loop && !(thread->loop = opari_py_allocate(sizeof *thread->loop))))
        return;
    LoopRecorder *loop = thread->loop;
    loop->visit = (LoopVisit){.thread = thread->index, .path = frame->path, .size = (uint32_t)size,
                              .member = omp_get_thread_num ? (uint32_t)omp_get_thread_num() : 0, .number = number,
                              .weight = weight, .forked_at = time_of_fork(thread), .stride = 1,
                              .is_by_chunk = thread->latest_chunk != 0};
    loop->depth = (size_t)(frame - thread->frames);
    loop->task_depth = loop->bins = 0;
    loop->capacity = bins_for(number, size);
    loop->is_paused = false;
    loop->since = read_clock();
    open_bin(thread, loop);
    opy_choose_way(thread);
}

/* For a claimed thread, whose time is charged up to the loop's end. */
void opy_end_loop_visit(Thread *thread)
{
    LoopRecorder *loop = thread->loop;
    advance(loop, thread->cell->last);
    loop->bin[loop->bins - 1].ticks = loop->bin_ticks;
    loop->visit.iterations = loop->bins * loop->visit.stride - loop->left;
    loop->depth = 0;
    opy_choose_way(thread);
    _Static_assert(offsetof(LoopRecorder, bin) == offsetof(LoopRecorder, visit) + sizeof(LoopVisit), "one text");
    opari_py_saved saved = opy_lock_recording();
    opy_store_text(TAG_LOOP_VISIT, 0, (const char *)loop + offsetof(LoopRecorder, visit),
                   sizeof(LoopVisit) + loop->bins * sizeof(LoopBin));
    opy_unlock_recording(saved);
}

void opy_note_loop_step(Thread *thread)
{
    LoopRecorder *loop = thread->loop;
    size_t depth = (size_t)(thread->top - thread->frames);
    if (depth < loop->depth) {
        opy_end_loop_visit(thread);
        return;
    }
    advance(loop, thread->cell->last);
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
        next_bin(thread, loop);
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
