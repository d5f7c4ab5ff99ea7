#include "loop_visits.h"
#include "frames.h"
#include "store.h"

#define FEWEST_BINS 8

/* Later visits get fewer, and a larger team has the same number in all. */
static uint32_t bins_for(const VisitPlan *plan, uint64_t number, int size)
{
    uint32_t bins = plan->most_bins / (number <= 4 ? 1 : number <= UINT64_C(1) << plan->first_log2 ? 4 : 16);
    for (; size > 2; size /= 2)
        bins /= 2;
    return bins > FEWEST_BINS ? bins : FEWEST_BINS;
}

/* How many visits this one stands for, or 0. The choice is scrambled, so that no pattern of visits can hide from it. */
static uint64_t weight_of(const VisitPlan *plan, uint64_t number)
{
    if (number <= UINT64_C(1) << plan->first_log2)
        return 1;
    unsigned shift = 63 - (unsigned)__builtin_clzll(number - 1) - plan->per_doubling_log2;
    uint64_t width = UINT64_C(1) << shift, block = (number - 1) >> shift;
    return !((number - 1 - (opari_py_hash(shift, &block, sizeof block) >> 24)) & (width - 1)) ? width : 0;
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

static void open_bin(const Thread *thread, LoopRecorder *loop)
{
    loop->bin[loop->bins++] = (LoopBin){.key = loop->visit.is_by_chunk ? thread->latest_chunk : loop->since};
    loop->left = loop->stride - 1;
}

bool opy_begin_loop_visit(Thread *thread, LoopRecorder **recorder, const VisitPlan *plan)
{
    const Frame *frame = thread->top;
    int size = omp_get_num_threads ? omp_get_num_threads() : 1;
    uint64_t number = number_of_visit(thread, frame->node, size), weight = weight_of(plan, number);
    if (!weight || !frame->whole)
        return false;
    if (!*recorder && !(*recorder = opari_py_allocate(sizeof(LoopRecorder) + plan->most_bins * sizeof(LoopBin))))
        return false;
    LoopRecorder *loop = *recorder;
    *loop = (LoopRecorder){.depth = (size_t)(frame - thread->frames), .stride = 1,
                           .capacity = bins_for(plan, number, size)};
    loop->visit = (LoopVisit){.thread = thread->index, .path = frame->path, .size = (uint32_t)size,
                              .member = omp_get_thread_num ? (uint32_t)omp_get_thread_num() : 0, .number = number,
                              .weight = weight, .forked_at = time_of_fork(thread),
                              .is_by_chunk = thread->latest_chunk && thread->chunks_start == frame->start};
    loop->since = read_clock();
    open_bin(thread, loop);
    return true;
}

COLD void opy_next_bin(const Thread *thread, LoopRecorder *loop)
{
    advance_bin(loop, read_clock());
    if (loop->bins == loop->capacity) {
        loop->bins /= 2;
        loop->stride *= 2;
        for (uint32_t i = 0; i < loop->bins; i++) {
            const LoopBin *pair = &loop->bin[2 * i];
            loop->bin[i] = (LoopBin){pair[0].ticks + pair[1].ticks, pair[0].key, pair[0].size + pair[1].size};
        }
    }
    open_bin(thread, loop);
}

size_t opy_store_loop_visit(LoopRecorder *loop)
{
    _Static_assert(offsetof(LoopRecorder, bin) == offsetof(LoopRecorder, visit) + sizeof(LoopVisit), "one text");
    size_t length = sizeof(LoopVisit) + loop->bins * sizeof(LoopBin);
    loop->depth = 0;
    opari_py_saved saved = opy_lock_recording();
    opy_store_text(TAG_LOOP_VISIT, 0, (const char *)loop + offsetof(LoopRecorder, visit), length);
    opy_unlock_recording(saved);
    return length;
}
