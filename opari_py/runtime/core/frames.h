/* The usual path of every probe: no lock, no allocation, no system call, and no line that another thread writes.
 *
 * Each event charges the time since the last to one counter: the innermost region's work or wait. A region that is
 * entered while it is open stays in its node, which bounds the call tree and counts inclusive time once.
 */
#pragma once

#include "clock.h"
#include "gaps.h"
#include "intervals.h"
#include "metrics.h"
#include "ranges.h"
#include "regions.h"
#include "sampler.h"
#include "steps.h"
#include "teams.h"
#include "threads.h"
#include "trace.h"

#define KIND(kind) (1u << (kind))
#define TEAM_KINDS (KIND(FRAME_FORKER) | KIND(FRAME_MEMBER))
/* A region is considered for throttling each time a node has had this many more visits. */
#define REVIEW_VISITS 1024
/* With the trial itself a prime, so that a loop's pattern cannot hide from it. */
#define BETWEEN_TRIALS 100
/* A trial this many times the limit ends the throttling. */
#define GROWN 8

HIDDEN Frame *opy_find_frame(Thread *thread, uint64_t id, unsigned kinds);
HIDDEN void opy_unwind(Thread *thread, const Frame *kept, uint64_t now);
HIDDEN void opy_close_all(Thread *thread);
HIDDEN void opy_review(Thread *thread, const Frame *closed, uint64_t length);
HIDDEN void opy_note_refusal(Thread *thread);

HOT void occupy(Thread *thread)
{
    thread->busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

HOT bool claim(Thread *thread)
{
    if (UNLIKELY(!thread || thread->busy)) {
        opy_note_refusal(thread);
        return false;
    }
    occupy(thread);
    return true;
}

HOT void release(Thread *thread)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->busy = false;
}

HOT bool team_has_joined(const Seat *seat)
{
    return LOAD(seat->team_cell->joined_round) >= seat->cell->round;
}

/* The calling thread, claimed, with the team that it last served in closed if that has ended. */
HOT Thread *claim_caller(void)
{
    Thread *thread = opy_local.thread;
    if (UNLIKELY(!thread))
        thread = opy_adopt_thread(-1);
    if (!claim(thread))
        return NULL;
    if (thread->seat && UNLIKELY(team_has_joined(thread->seat)))
        opy_leave_team(thread);
    return thread;
}

/* The same for a probe inside a region. If that is the innermost, the team still runs, and its cell is left alone. */
HOT Thread *claim_caller_in(uint64_t id)
{
    Thread *thread = opy_local.thread;
    if (LIKELY(thread && thread->top->id == id))
        return claim(thread) ? thread : NULL;
    return claim_caller();
}

HOT size_t slot_position(uint64_t id)
{
    return (size_t)(id * UINT64_C(0x9e3779b97f4a7c15) >> 36);
}

HOT Slot *known_slot(const Thread *thread, uint64_t id)
{
    /* In this order, so that a signal handler that enlarges the table cannot make the mask too large for it. */
    size_t mask = thread->slot_mask;
    __atomic_signal_fence(__ATOMIC_ACQUIRE);
    for (size_t position = slot_position(id);; position++) {
        Slot *slot = &thread->slots[position & mask];
        if (LIKELY(slot->id == id && slot->region))
            return slot;
        if (!slot->region)
            return NULL;
    }
}

HOT Slot *slot_of(Thread *thread, uint64_t id, Text descriptor)
{
    Slot *slot = known_slot(thread, id);
    return LIKELY(slot) ? slot : opy_add_slot(thread, id, descriptor);
}

HOT bool is_open(const Slot *slot)
{
    return slot && slot->node && slot->node->depth;
}

HOT NodeCell *node_of(Thread *thread, Slot *slot, uint32_t parent_path)
{
    NodeCell *node = slot->node;
    if (LIKELY(node && (node->parent_path == parent_path || node->depth)))
        return node;
    return opy_find_node(thread, slot, parent_path);
}

HOT bool is_in_interval(const Thread *thread, uint64_t now)
{
    return LIKELY(now < thread->interval_end);
}

HOT void reach_interval(Thread *thread, uint64_t now)
{
    if (!is_in_interval(thread, now))
        opy_pass_intervals(thread, now);
}

/* Charges the time up to `now`, and returns `now` made monotonic. */
HOT uint64_t charge_in_interval(Thread *thread, uint64_t now)
{
    ThreadCell *cell = thread->cell;
    uint64_t last = cell->last;
    now = now < last ? last : now;
    cell->last = now;
    *(uint64_t *)(uintptr_t)cell->account += now - last;
    return now;
}

HOT uint64_t charge(Thread *thread, uint64_t now)
{
    reach_interval(thread, now);
    return charge_in_interval(thread, now);
}

HOT void charge_next_to(Thread *thread, const Frame *frame)
{
    thread->cell->account = (uintptr_t)(frame->node ? &frame->node->own[frame->waiting] : &thread->cell->outside);
}

/* Sampling needs the long way only once for each sample. */
HOT bool is_between_samples(const Thread *thread)
{
    return thread->sampler && !thread->reads_counters && !thread->marks_ranges && !thread->has_untied &&
           !thread->notes_steps && !has_new_samples(thread->sampler);
}

/* Whether the thread may take the short way through a probe, on which nothing is called. */
HOT bool has_clear_way(const Thread *thread)
{
    return !thread->busy && (LIKELY(!thread->takes_long_way) || is_between_samples(thread)) &&
           opy_core->counter_clock && has_been_on(thread) &&
           (!thread->buffer || thread->buffer->count < thread->flush_from);
}

/* The count goes up last, so that a kill leaves no half event. */
HOT void append_event(Chunk *buffer, EventKind kind, uint64_t time, uint32_t subject, unsigned flags)
{
    uint32_t count = buffer->count;
    buffer->events[count] = (Event){.time = time, .subject = subject, .kind = kind, .flags = (uint8_t)flags};
    __atomic_signal_fence(__ATOMIC_RELEASE);
    buffer->count = count + 1;
}

/* Ahead of an event, where the way is not known to be clear. */
HOT void ensure_room(Thread *thread)
{
    if (thread->buffer && UNLIKELY(thread->buffer->count >= thread->capacity))
        opy_make_room(thread);
}

HOT unsigned event_flags(const Frame *frame, bool waiting)
{
    return waiting * EVENT_WAITING | frame->whole * EVENT_VISIT | frame->outermost * EVENT_OUTERMOST |
           (unsigned)frame->kind << EVENT_ROLE_SHIFT;
}

/* Ahead of an entry is the one moment when no lock of the program's has just been taken, and no earlier time stamp
 * is still to be recorded. */
HOT void flush_if_due(Thread *thread)
{
    if (thread->buffer && UNLIKELY(thread->buffer->count >= thread->flush_from))
        opy_flush(thread);
}

/* The steps that the short way and the long way share. */

HOT Frame *push_frame(Thread *thread, uint64_t id, NodeCell *node, FrameKind kind, bool waiting, bool visit)
{
    Frame *frame = ++thread->top;
    *frame = (Frame){.id = id, .node = node, .path = node->path, .kind = kind, .waiting = waiting, .whole = visit,
                     .outermost = !node->depth};
    node->visits += visit;
    thread->passed_over = 0;
    return frame;
}

HOT void start_frame(Thread *thread, Frame *frame, uint64_t now)
{
    NodeCell *node = frame->node;
    unsigned flags = event_flags(frame, frame->waiting);
    uintptr_t account = (uintptr_t)&node->own[frame->waiting];
    now = frame->start = charge_in_interval(thread, now);
    if (LIKELY(flags & EVENT_OUTERMOST))
        node->opened = now;
    node->depth++;
    thread->cell->account = account;
    if (thread->buffer)
        append_event(thread->buffer, EVENT_ENTER, now, frame->path, flags);
}

/* Returns the frame's length. */
HOT uint64_t pop_frame(Thread *thread, uint64_t now)
{
    Frame *frame = thread->top--, *outer = frame - 1;
    NodeCell *node = frame->node;
    now = charge_in_interval(thread, now);
    charge_next_to(thread, outer);
    uint64_t length = now - frame->start;
    if (LIKELY(!--node->depth))
        node->inclusive += length;
    if (LIKELY(frame->whole)) {
        if (UNLIKELY(length < node->shortest))
            node->shortest = length;
        if (UNLIKELY(length > node->longest))
            node->longest = length;
    }
    if (thread->buffer)
        append_event(thread->buffer, EVENT_EXIT, now, outer->path, event_flags(frame, outer->waiting));
    return length;
}

HOT void switch_state(Thread *thread, bool waiting, uint64_t now)
{
    Frame *frame = thread->top;
    now = charge_in_interval(thread, now);
    frame->waiting = waiting;
    thread->cell->account = (uintptr_t)&frame->node->own[waiting];
    if (thread->buffer)
        append_event(thread->buffer, waiting ? EVENT_WAIT : EVENT_WORK, now, frame->path, waiting * EVENT_WAITING);
}

HOT bool is_due_for_review(const Frame *frame)
{
    return frame->node->visits % REVIEW_VISITS == 0 || frame->on_trial;
}

/* The long way. */

/* Ahead of a change of state: what has happened in the old one since the last probe. */
HOT void catch_up(Thread *thread)
{
    if (UNLIKELY(thread->sampler) && has_new_samples(thread->sampler))
        opy_note_samples(thread);
    if (UNLIKELY(!has_been_on(thread)))
        opy_tally_time_off(thread, read_clock());
}

HOT Frame *open_frame(Thread *thread, uint64_t id, NodeCell *node, FrameKind kind, bool waiting, bool visit)
{
    if (UNLIKELY(thread->top == thread->last_frame) && !opy_grow_frames(thread))
        return NULL;
    flush_if_due(thread);
    catch_up(thread);
    Frame *frame = push_frame(thread, id, node, kind, waiting, visit);
    if (UNLIKELY(thread->reads_counters))
        opy_take_readings(thread, frame, NULL);
    if (UNLIKELY(thread->marks_ranges))
        opy_begin_range(thread, frame);
    uint64_t now = read_clock();
    if (!is_in_interval(thread, now)) {
        /* The visit belongs to the new interval. */
        node->visits -= visit;
        opy_pass_intervals(thread, now);
        node->visits += visit;
    }
    start_frame(thread, frame, now);
    if (UNLIKELY(thread->notes_steps))
        opy_note_step(thread, STEP_ENTER, 0);
    return frame;
}

HOT void close_frame(Thread *thread, uint64_t now)
{
    ensure_room(thread);
    catch_up(thread);
    reach_interval(thread, now);
    Frame *frame = thread->top;
    uint64_t length = pop_frame(thread, now);
    if (UNLIKELY(thread->notes_steps))
        opy_note_step(thread, STEP_EXIT, frame->path);
    if (UNLIKELY(frame->has_range))
        opy_end_range(frame);
    if (UNLIKELY(thread->reads_counters))
        opy_take_readings(thread, NULL, frame);
    if (UNLIKELY(is_due_for_review(frame)))
        opy_review(thread, frame, length);
}

HOT void set_waiting(Thread *thread, bool waiting, uint64_t now)
{
    ensure_room(thread);
    catch_up(thread);
    reach_interval(thread, now);
    switch_state(thread, waiting, now);
    if (UNLIKELY(thread->notes_steps))
        opy_note_step(thread, STEP_SWITCH, 0);
}

/* Opens a region under the innermost one, unless it is filtered, throttled or switched off. */
HOT Frame *open_region(Thread *thread, uint64_t id, Text descriptor, FrameKind kind, bool waiting, bool visit)
{
    Slot *slot = slot_of(thread, id, descriptor);
    if (UNLIKELY(!slot))
        return NULL;
    if (slot->mode == SLOT_EXCLUDED) {
        opy_mark_filtered(thread, slot);
        thread->passed_over = id;
        return NULL;
    }
    if (LOAD(opy_core->off)) {
        /* Inside itself a region needs a frame all the same, or its exit would close the outer visit. */
        if (!is_open(slot))
            return NULL;
        visit = false;
    }
    NodeCell *node = node_of(thread, slot, thread->top->path);
    if (UNLIKELY(!node))
        return NULL;
    bool throttled = slot->mode == SLOT_COUNTED && !node->depth;
    if (throttled && slot->until_trial) {
        slot->until_trial--;
        node->untimed += visit;
        thread->passed_over = id;
        return NULL;
    }
    Frame *frame = open_frame(thread, id, node, kind, waiting, visit);
    if (throttled && frame)
        frame->on_trial = true;
    return frame;
}

/* Makes the region the innermost one by closing what was left open inside it. False if it is not open. */
HOT bool surface(Thread *thread, uint64_t id, unsigned kinds)
{
    if (LIKELY(thread->top->id == id && kinds & KIND(thread->top->kind)))
        return true;
    if (!is_open(known_slot(thread, id)))
        return false;
    const Frame *frame = opy_find_frame(thread, id, kinds);
    if (frame)
        opy_unwind(thread, frame, read_clock());
    return frame != NULL;
}
