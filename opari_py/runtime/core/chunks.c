/* The cost of the chunks that a library hands out, in loops without a probe in their iterations.
 *
 * Only the hooks take part, so probes inside the loop keep their short way, and their waiting is part of the cost.
 */
#include "frames.h"
#include "steps.h"

/* For each process. */
#define MOST_BYTES (256 << 10)

static bool is_in_recorded_loop(const Thread *thread)
{
    const Frame *frame = thread->frames + thread->chunks->depth;
    return frame <= thread->top && frame->start == thread->chunks_start;
}

static void begin_chunks(Thread *thread, uint64_t size)
{
    static const VisitPlan plan = {.first_log2 = 3, .per_doubling_log2 = 1, .most_bins = 128};
    thread->chunks_start = thread->top->start;
    thread->records_chunks = false;
    if (thread->top == thread->frames || LOAD(opy_core->off) || LOAD(opy_core->chunk_bytes) >= MOST_BYTES ||
        !is_recording_rank())
        return;
    const Slot *slot = known_slot(thread, thread->top->id);
    if (slot && !slot->region->has_iteration_probe &&
        (thread->records_chunks = opy_begin_loop_visit(thread, &thread->chunks, &plan)))
        thread->chunks->bin[0].size = size;
}

void opy_record_chunk(Thread *thread, uint64_t size)
{
    if (thread->busy)
        return;
    occupy(thread);
    LoopRecorder *loop = thread->chunks;
    /* A loop that was cancelled never fetched its last chunk. That of a nested team is part of a chunk of this one. */
    if (!thread->records_chunks || !is_in_recorded_loop(thread)) {
        begin_chunks(thread, size);
    } else if (thread->top == thread->frames + loop->depth) {
        if (loop->left)
            loop->left--;
        else
            opy_next_bin(thread, loop);
        loop->bin[loop->bins - 1].size += size;
    }
    release(thread);
}

void opy_end_chunks(Thread *thread)
{
    LoopRecorder *loop = thread->chunks;
    if (thread->busy || thread->top != thread->frames + loop->depth || !is_in_recorded_loop(thread))
        return;
    occupy(thread);
    advance_bin(loop, read_clock());
    thread->records_chunks = false;
    __atomic_add_fetch(&opy_core->chunk_bytes, opy_store_loop_visit(loop), __ATOMIC_RELAXED);
    release(thread);
}
