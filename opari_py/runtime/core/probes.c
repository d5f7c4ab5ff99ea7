/* Regions that begin and end on one thread. */
#include "probes.h"
#include "frames.h"
#include "tasks.h"

static COLD void enter_any(uint64_t id, Text descriptor, FrameKind kind, bool waiting, bool visit, uintptr_t caller)
{
    Thread *thread = claim_caller();
    if (UNLIKELY(!thread))
        return;
    Frame *frame = open_region(thread, id, descriptor, kind, waiting, visit);
    if (frame)
        frame->caller = caller;
    if (UNLIKELY(thread->has_untied) && frame && waiting && frame[-1].kind == FRAME_TASK && frame[-1].stack)
        frame->stack = STACK_DEPTH;
    release(thread);
}

static COLD void leave_any(uint64_t id, unsigned kinds, bool whole)
{
    Thread *thread = claim_caller_in(id);
    if (UNLIKELY(!thread))
        return;
    bool anothers = UNLIKELY(thread->has_untied) && opy_is_another_tasks(thread, id, STACK_DEPTH);
    if (!anothers && surface(thread, id, kinds)) {
        thread->top->whole &= whole;
        close_frame(thread, read_clock());
    }
    release(thread);
}

/* The short ways below deal with the usual cases and call nothing, so they save no registers. They look before they
 * claim the thread; a signal handler's probes in between leave things as they were, but for a slot's node. */

HOT bool follows_last_path(const Thread *thread, const NodeCell *node)
{
    return node && (node->parent_path == thread->top->path || node->depth) &&
           !(thread->seat && team_has_joined(thread->seat));
}

/* Spares the exit its look-up. */
HOT bool pass_over(Thread *thread, uint64_t id)
{
    thread->passed_over = id;
    return true;
}

/* The commonest visit of all, to a throttled region under the same path as before. A team that has ended may still be
 * open on a member, but only while that waits. */
HOT bool count_visit(Thread *thread, Slot *slot, uint64_t id)
{
    NodeCell *node = slot->node;
    const Frame *top = thread->top;
    if (slot->mode != SLOT_COUNTED || UNLIKELY(!slot->until_trial || !node || node->parent_path != top->path ||
                                               node->depth || top->waiting || LOAD(opy_core->off)))
        return false;
    slot->until_trial--;
    node->untimed++;
    return pass_over(thread, id);
}

HOT bool enter_quickly(Thread *thread, Slot *slot, uint64_t id, bool waiting, uintptr_t caller)
{
    if (LOAD(opy_core->off))
        return !is_open(slot) && pass_over(thread, id);
    if (slot->mode == SLOT_EXCLUDED)
        return (slot->marked_path == EVERY_PATH || slot->marked_path == thread->top->path) && pass_over(thread, id);
    NodeCell *node = slot->node;
    if (UNLIKELY(!follows_last_path(thread, node)))
        return false;
    unsigned until_trial = slot->until_trial;
    if (until_trial && !node->depth) {
        slot->until_trial = until_trial - 1;
        node->untimed++;
        return pass_over(thread, id);
    }
    if (UNLIKELY(slot->mode != SLOT_TIMED || !has_clear_way(thread) || thread->top == thread->last_frame))
        return false;
    uint64_t now = read_counter();
    if (!is_in_interval(thread, now))
        return false;
    occupy(thread);
    slot->node = node;
    Frame *frame = push_frame(thread, id, node, FRAME_PLAIN, waiting, true);
    frame->caller = caller;
    start_frame(thread, frame, now);
    release(thread);
    return true;
}

HOT Slot *slot_if_known(const Thread *thread, uint64_t id)
{
    return LIKELY(thread) ? known_slot(thread, id) : NULL;
}

HOT bool try_entering(Thread *thread, uint64_t id, bool waiting, uintptr_t caller)
{
    Slot *slot = slot_if_known(thread, id);
    return LIKELY(slot) && (count_visit(thread, slot, id) || enter_quickly(thread, slot, id, waiting, caller));
}

static COLD void enter_slowly(uint64_t id, Text descriptor, bool waiting, uintptr_t caller)
{
    if (!try_entering(thread_not_at_hand(), id, waiting, caller))
        enter_any(id, descriptor, FRAME_PLAIN, waiting, true, caller);
}

HOT void enter(uint64_t id, Text descriptor, bool waiting)
{
    if (!try_entering(thread_at_hand(), id, waiting, CALLERS_STACK))
        enter_slowly(id, descriptor, waiting, CALLERS_STACK);
}

/* The call comes as three words, so that the short way keeps nothing on its stack. */
static COLD void enter_from(uint64_t id, Text descriptor, uintptr_t address, uintptr_t stack, uintptr_t frame)
{
    if (try_entering(thread_not_at_hand(), id, false, stack))
        return;
    Thread *thread = claim_caller();
    if (UNLIKELY(!thread))
        return;
    opy_note_call(thread, id, descriptor, &(Call){address, stack, frame});
    Frame *opened = open_region(thread, id, descriptor, FRAME_PLAIN, false, true);
    if (opened)
        opened->caller = stack;
    release(thread);
}

HOT void enter_working(uint64_t id, Text descriptor)
{
    if (!try_entering(thread_at_hand(), id, false, CALLERS_STACK)) {
        Call call = THIS_CALL;
        enter_from(id, descriptor, call.return_address, call.stack_pointer, call.frame_pointer);
    }
}

HOT bool is_innermost(const Thread *thread, uint64_t id)
{
    return thread->top->id == id && thread->top->kind == FRAME_PLAIN;
}

HOT bool leave_quickly(Thread *thread, uint64_t id)
{
    if (UNLIKELY(!thread))
        return false;
    if (thread->passed_over == id)
        return true;
    if (!is_innermost(thread, id))
        return !is_open(known_slot(thread, id));
    if (UNLIKELY(!has_clear_way(thread) || is_due_for_review(thread->top)))
        return false;
    uint64_t now = read_counter();
    if (!is_in_interval(thread, now))
        return false;
    occupy(thread);
    pop_frame(thread, now);
    release(thread);
    return true;
}

HOT bool switch_quickly(Thread *thread, uint64_t id, bool waiting)
{
    if (UNLIKELY(!thread))
        return false;
    if (!is_innermost(thread, id))
        return thread->passed_over == id || !is_open(known_slot(thread, id));
    if (UNLIKELY(!has_clear_way(thread)))
        return false;
    uint64_t now = read_counter();
    if (!is_in_interval(thread, now))
        return false;
    occupy(thread);
    switch_state(thread, waiting, now);
    release(thread);
    return true;
}

static COLD void change_state(uint64_t id, bool waiting)
{
    Thread *thread = claim_caller_in(id);
    if (UNLIKELY(!thread))
        return;
    if (surface(thread, id, KIND(FRAME_PLAIN) | TEAM_KINDS))
        set_waiting(thread, waiting, read_clock());
    release(thread);
}

FORTRAN(enter, DESCRIBED)
{
    enter_working(*id, (Text){descriptor, length});
}

FORTRAN(enter_waiting, DESCRIBED)
{
    enter(*id, (Text){descriptor, length}, true);
}

void opy_count(uint64_t id, Text descriptor)
{
    Thread *thread = claim_caller();
    if (UNLIKELY(!thread))
        return;
    Slot *slot = slot_of(thread, id, descriptor);
    if (slot && slot->mode != SLOT_EXCLUDED && !LOAD(opy_core->off)) {
        NodeCell *node = node_of(thread, slot, thread->top->path);
        if (node)
            node->visits++;
        flush_if_due(thread);
        if (node && thread->buffer)
            append_event(thread->buffer, EVENT_COUNT, charge(thread, read_clock()), node->path, EVENT_VISIT);
    }
    release(thread);
}

void opari_py_enter(uint64_t id, const char *descriptor)
{
    enter_working(id, C_TEXT(descriptor));
}

void opari_py_enter_call(uint64_t id, const char *descriptor)
{
    Thread *thread = claim_caller();
    if (UNLIKELY(!thread))
        return;
    uint32_t caller = opy_note_call(thread, id, C_TEXT(descriptor), &THIS_CALL);
    size_t depth = (size_t)(thread->top - thread->frames);
    release(thread);
    enter(id, C_TEXT(descriptor), false);
    if (thread->buffer && thread->buffer->count && thread->top > thread->frames + depth) {
        Event *entry = &thread->buffer->events[thread->buffer->count - 1];
        entry->detail = entry->kind == EVENT_ENTER ? (uint16_t)caller : entry->detail;
    }
}

void opari_py_enter_waiting(uint64_t id, const char *descriptor)
{
    enter(id, C_TEXT(descriptor), true);
}

void opari_py_count(uint64_t id, const char *descriptor)
{
    opy_count(id, C_TEXT(descriptor));
}

static COLD void leave_slowly(uint64_t id)
{
    if (!leave_quickly(thread_not_at_hand(), id))
        leave_any(id, KIND(FRAME_PLAIN), true);
}

HOT void leave(uint64_t id)
{
    if (!leave_quickly(thread_at_hand(), id))
        leave_slowly(id);
}

void opari_py_exit(uint64_t id)
{
    leave(id);
}

FORTRAN(exit, (const uint64_t *id))
{
    leave(*id);
}

int opari_py_exit_with(uint64_t id, int value)
{
    opari_py_exit(id);
    return value;
}

void opari_py_wait(uint64_t id)
{
    if (!switch_quickly(opy_local.thread, id, true))
        change_state(id, true);
}

void opari_py_work(uint64_t id)
{
    if (!switch_quickly(opy_local.thread, id, false))
        change_state(id, false);
}

void opari_py_suspend(uint64_t id)
{
    leave_any(id, KIND(FRAME_PLAIN), false);
}

void opari_py_resume(uint64_t id, const char *descriptor)
{
    enter_any(id, C_TEXT(descriptor), FRAME_PLAIN, false, false, 0);
}

void opari_py_open(uint64_t id, opari_py_frame_kind kind, bool waiting, bool visit)
{
    if (id)
        enter_any(id, NO_TEXT, (FrameKind)kind, waiting, visit, 0);
}

void opari_py_close(uint64_t id, bool whole)
{
    if (id)
        leave_any(id, KIND(FRAME_PLAIN) | KIND(FRAME_TASK) | KIND(FRAME_ITERATION), whole);
}
