/* The stack of open regions, where probes do not come in tidy pairs. */
#include "frames.h"
#include "store.h"
#include "tallies.h"

/* A lock is throttled only while nobody has to wait for it. */
#define UNCONTENDED_NS 60
/* A thread throttles nothing until its frequent regions have had this many reviews, some milliseconds of probes. */
#define FREE_REVIEWS 128
/* Visits that follow one another within this leave no room for other work between them. */
#define RAPID_NS 250
#define MOST_REFUSALS 10000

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

static bool is_tiny(const NodeCell *node)
{
    return node->visits && node->inclusive / node->visits < opy_ticks_in(opy_core->throttle_ns) &&
           node->own[true] / node->visits < opy_ticks_in(UNCONTENDED_NS);
}

/* The visits that are only counted lie between two trials, so those say how long a thread has polled. */
static void note_rapid_visits(Thread *thread, const Frame *trial)
{
    TallyCell *tally = tally_of(thread, trial->path, TALLY_RAPID_VISITS);
    if (!tally)
        return;
    if (trial->start - tally->largest < opy_ticks_in(BETWEEN_TRIALS * RAPID_NS)) {
        tally->ticks += trial->start - tally->largest;
        tally->amount += BETWEEN_TRIALS;
    }
    tally->largest = thread->cell->last;
}

/* Stops timing a region whose visits are so short that the probes would be most of what is measured, and starts again
 * if they do not stay so. */
void opy_review(Thread *thread, const Frame *closed, uint64_t length)
{
    Slot *slot = known_slot(thread, closed->id);
    if (!slot->region->may_throttle || slot->region->is_task || closed->node->depth)
        return;
    if (thread->reviews < FREE_REVIEWS) {
        thread->reviews += closed->whole;
        return;
    }
    if (closed->on_trial && slot->region->polls)
        note_rapid_visits(thread, closed);
    bool throttle = closed->on_trial ? length < opy_ticks_in(GROWN * opy_core->throttle_ns) : is_tiny(closed->node);
    slot->mode = throttle ? SLOT_COUNTED : SLOT_TIMED;
    slot->until_trial = throttle ? BETWEEN_TRIALS : 0;
}

/* A probe came inside another. If that goes on and on, a signal handler has jumped out of the outer one. */
COLD void opy_note_refusal(Thread *thread)
{
    if (!thread)
        return;
    thread->refusals = thread->refused_at == thread->cell->last ? thread->refusals + 1 : 0;
    thread->refused_at = thread->cell->last;
    if (thread->refusals == MOST_REFUSALS)
        opy_lose(LOST_VISITS);
}
