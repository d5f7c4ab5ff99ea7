/* Work on a device is credited to the node that asked for it, whenever it is reported and by whichever thread.
 *
 * A library's helper threads are none of the program's, and must not show as such. They share one record, the courier.
 */
#include "frames.h"

Thread *opy_known_thread(void)
{
    return opy_local.thread || !opy_core ? opy_local.thread : pthread_getspecific(opy_core->thread_key);
}

/* The calling thread's innermost region, if that is an offloading directive. */
Origin opy_origin(Offload *offload)
{
    const Thread *thread = opy_known_thread();
    const NodeCell *node = thread && !thread->busy ? thread->top->node : NULL;
    *offload = node ? known_slot(thread, thread->top->id)->region->offload : OFFLOAD_NONE;
    return *offload ? (Origin){node->cell, node->path} : (Origin){0, 0};
}

static Thread *claim_reporter(void)
{
    Thread *thread = opy_known_thread();
    if (thread && !claim(thread))
        return NULL;
    if (thread && thread->seat && team_has_joined(thread->seat))
        opy_leave_team(thread);
    if (thread)
        return thread;
    Recording *recording = &opy_core->recording;
    Saved saved = opy_save();
    opy_lock(&recording->courier_lock);
    if (!recording->courier)
        recording->courier = opy_add_courier();
    if (!(thread = recording->courier))
        opy_unlock(&recording->courier_lock);
    opy_restore(saved);
    return thread;
}

static void release_reporter(Thread *thread)
{
    if (thread->cell->member == MEMBER_COURIER)
        opy_unlock(&opy_core->recording.courier_lock);
    else
        release(thread);
}

void opy_credit(Origin origin, const char *metric, int32_t key, uint64_t amount)
{
    Thread *thread = origin.node ? claim_reporter() : NULL;
    if (thread) {
        opy_add_amount(thread, origin.node, metric, key, amount);
        release_reporter(thread);
    }
}

/* value * numerator / denominator to nine digits. Floating point would raise the program's exception flags. */
uint64_t opy_scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    while ((numerator | denominator) >> 32) {
        numerator >>= 1;
        denominator >>= 1;
    }
    return denominator ? value / denominator * numerator + value % denominator * numerator / denominator : 0;
}

/* `begin` and `end` are readings of CLOCK_MONOTONIC that have passed, or 0. */
void opy_trace_work(opari_py_event event)
{
    Thread *thread = opy_core->chunk_size ? claim_reporter() : NULL;
    if (!thread)
        return;
    if (thread->buffer) {
        const ClockPair first = opy_core->recording.header->first, now = opy_read_both_clocks();
        uint64_t ticks = now.ticks - first.ticks, nanoseconds = now.monotonic_ns - first.monotonic_ns;
        if (event.end) {
            event.begin = now.ticks - opy_scale(now.monotonic_ns - event.begin, ticks, nanoseconds);
            event.end = now.ticks - opy_scale(now.monotonic_ns - event.end, ticks, nanoseconds);
        }
        opy_trace_event(thread, &event, charge(thread, read_clock()));
    }
    release_reporter(thread);
}

void opari_py_queue(uint64_t id, long queue)
{
    Thread *thread = opy_known_thread();
    if (thread) {
        thread->queue_of = id;
        thread->queue = queue;
    }
}

/* What a probe has said of the innermost region's queue, if anything. */
bool opy_take_queue(int64_t *queue)
{
    Thread *thread = opy_known_thread();
    if (!thread || !thread->queue_of || thread->queue_of != thread->top->id)
        return false;
    thread->queue_of = 0;
    *queue = thread->queue;
    return true;
}
