/* The stack of open regions, where probes do not come in tidy pairs. */
#include "frames.h"

/* A lock is throttled only while nobody has to wait for it. */
#define UNCONTENDED_NS 60

/* The innermost frame of that region. Nothing leaves a team but through its join, so the search ends at one. */
Frame *opy_find_frame(Thread *thread, uint64_t id, unsigned kinds)
{
    for (Frame *frame = thread->top; frame->kind != FRAME_ROOT; frame--) {
        if (frame->id == id && kinds & KIND(frame->kind))
            return frame;
        if (KIND(frame->kind) & TEAM_KINDS)
            break;
    }
    return NULL;
}

void opy_unwind(Thread *thread, const Frame *kept, uint64_t now)
{
    while (thread->top > kept) {
        if (thread->top->kind == FRAME_PLAIN)
            thread->top->node->flags |= NODE_CUT_SHORT;
        close_frame(thread, now);
    }
}

/* At a thread's end. A member of a team that still runs goes on waiting for the join. */
void opy_close_all(Thread *thread)
{
    if (thread->seat && team_has_joined(thread->seat))
        opy_leave_team(thread);
    const Frame *kept = thread->frames;
    if (thread->seat) {
        for (kept = thread->top; kept->kind != FRAME_MEMBER;)
            kept--;
    }
    uint64_t now = read_clock();
    while (thread->top > kept)
        close_frame(thread, now);
}

/* Stops timing a region whose visits are so short that the probes would be most of what is measured. */
COLD void opy_review(Thread *thread, uint64_t id)
{
    Slot *slot = known_slot(thread, id);
    const NodeCell *node = slot->node;
    if (!opy_core->throttle_ns || !slot->region->may_throttle || node->depth || !node->visits)
        return;
    if (node->inclusive / node->visits < opy_ticks_in(opy_core->throttle_ns) &&
        node->own[true] / node->visits < opy_ticks_in(UNCONTENDED_NS)) {
        slot->mode = SLOT_COUNTED;
        thread->has_untimed = true;
    }
}
