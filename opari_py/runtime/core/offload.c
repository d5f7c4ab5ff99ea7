/* Work on a device is credited to the node that asked for it, whenever it is reported and by whichever thread.
 *
 * A library's helper threads are none of the program's, and must not show as such. They share one record, the courier.
 */
#include "frames.h"
#include "probes.h"

/* Unlike claim_caller, this makes no record for the calling thread. */
static Thread *known_thread(void)
{
    return opy_local.thread || !opy_core ? opy_local.thread : pthread_getspecific(opy_core->thread_key);
}

uint64_t opari_py_innermost(void)
{
    const Thread *thread = known_thread();
    return thread ? thread->top->id : 0;
}

opari_py_origin opari_py_origin_here(opari_py_offload *offload)
{
    const Thread *thread = known_thread();
    const NodeCell *node = thread && !thread->busy ? thread->top->node : NULL;
    *offload = node ? known_slot(thread, thread->top->id)->region->offload : OPARI_PY_OFFLOAD_NONE;
    return *offload ? (opari_py_origin){node->cell, node->path} : (opari_py_origin){0, 0};
}

opari_py_origin opari_py_count_origin(uint64_t id)
{
    const Thread *thread = known_thread();
    const Slot *slot = id && thread && !LOAD(opy_core->off) ? known_slot(thread, id) : NULL;
    if (slot)
        opy_count(id, NO_TEXT);
    return slot && slot->node ? (opari_py_origin){slot->node->cell, slot->node->path} : (opari_py_origin){0, 0};
}

static Thread *claim_reporter(void)
{
    Thread *thread = known_thread();
    if (thread && !claim(thread))
        return NULL;
    if (thread && thread->seat && team_has_joined(thread->seat))
        opy_leave_team(thread);
    if (thread)
        return thread;
    Recording *recording = &opy_core->recording;
    opari_py_saved saved = opari_py_save();
    opari_py_lock(&recording->courier_lock);
    if (!recording->courier)
        recording->courier = opy_add_courier();
    if (!(thread = recording->courier))
        opari_py_unlock(&recording->courier_lock);
    opari_py_restore(saved);
    return thread;
}

static void release_reporter(Thread *thread)
{
    if (thread->cell->member == MEMBER_COURIER)
        opari_py_unlock(&opy_core->recording.courier_lock);
    else
        release(thread);
}

void opari_py_credit(opari_py_origin origin, const char *metric, int32_t key, uint64_t amount)
{
    Thread *thread = origin.node ? claim_reporter() : NULL;
    if (thread) {
        opy_add_amount(thread, origin.node, metric, key, amount);
        release_reporter(thread);
    }
}

void opari_py_trace_work(opari_py_event event)
{
    Thread *thread = opy_core->chunk_size ? claim_reporter() : NULL;
    if (!thread)
        return;
    if (thread->buffer) {
        const ClockPair first = opy_core->recording.header->first, now = opy_read_both_clocks();
        uint64_t ticks = now.ticks - first.ticks, nanoseconds = now.monotonic_ns - first.monotonic_ns;
        if (event.end) {
            event.begin = now.ticks - opari_py_scale(now.monotonic_ns - event.begin, ticks, nanoseconds);
            event.end = now.ticks - opari_py_scale(now.monotonic_ns - event.end, ticks, nanoseconds);
        }
        opy_trace_event(thread, &event, charge(thread, read_clock()));
    }
    release_reporter(thread);
}

void opari_py_queue(uint64_t id, long queue)
{
    Thread *thread = known_thread();
    if (thread) {
        thread->queue_of = id;
        thread->queue = queue;
    }
}

bool opari_py_take_queue(int64_t *queue)
{
    Thread *thread = known_thread();
    if (!thread || !thread->queue_of || thread->queue_of != thread->top->id)
        return false;
    thread->queue_of = 0;
    *queue = thread->queue;
    return true;
}
