/* Regions that begin and end on one thread. */
#include "frames.h"

static __attribute__((noinline)) void enter_any(uint64_t id, Text descriptor, bool waiting, bool visit)
{
    Thread *thread = claim_caller();
    if (UNLIKELY(!thread))
        return;
    Frame *frame = open_region(thread, id, descriptor, FRAME_PLAIN, waiting, visit);
    if (UNLIKELY(thread->has_untied) && frame && waiting && frame[-1].kind == FRAME_TASK && frame[-1].stack)
        frame->stack = STACK_DEPTH;
    release(thread);
}

static __attribute__((noinline)) void leave_any(uint64_t id, bool whole)
{
    Thread *thread = claim_caller_in(id);
    if (UNLIKELY(!thread))
        return;
    bool anothers = UNLIKELY(thread->has_untied) && opy_is_another_tasks(thread, id, STACK_DEPTH);
    if (!anothers && surface(thread, id, KIND(FRAME_PLAIN))) {
        thread->top->whole &= whole;
        close_frame(thread, read_clock());
    }
    release(thread);
}

/* A visit that is not timed is settled here, where nothing has been saved or claimed yet. A signal handler's probes
 * cannot spoil the look-up: slots move, but their old table stays. */
HOT bool pass_over(Thread *thread, uint64_t id)
{
    bool off = LOAD(opy_core->off);
    Slot *slot = thread->has_untimed || off ? known_slot(thread, id) : NULL;
    if (!slot || is_open(slot))
        return false;
    if (slot->mode == SLOT_EXCLUDED || off)
        return true;
    NodeCell *node = slot->node;
    if (!slot->until_trial || !node || node->parent_path != thread->top->path ||
        (thread->seat && team_has_joined(thread->seat)))
        return false;
    slot->until_trial--;
    node->untimed++;
    return true;
}

HOT void enter(uint64_t id, Text descriptor, bool waiting)
{
    Thread *thread = opy_local.thread;
    if (!thread || !pass_over(thread, id))
        enter_any(id, descriptor, waiting, true);
}

HOT bool may_be_open(uint64_t id)
{
    const Thread *thread = opy_local.thread;
    return !thread || thread->top->id == id || is_open(known_slot(thread, id));
}

static __attribute__((noinline)) void change_state(uint64_t id, bool waiting)
{
    Thread *thread = claim_caller_in(id);
    if (UNLIKELY(!thread))
        return;
    if (surface(thread, id, KIND(FRAME_PLAIN) | TEAM_KINDS))
        set_waiting(thread, waiting, read_clock());
    release(thread);
}

void opy_enter(uint64_t id, const char *descriptor, size_t length)
{
    enter(id, (Text){descriptor, length}, false);
}

void opy_enter_waiting(uint64_t id, const char *descriptor, size_t length)
{
    enter(id, (Text){descriptor, length}, true);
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
            trace(thread, EVENT_COUNT, charge(thread, read_clock()), node->path, EVENT_VISIT);
    }
    release(thread);
}

void opari_py_enter(uint64_t id, const char *descriptor)
{
    enter(id, C_TEXT(descriptor), false);
}

void opari_py_enter_waiting(uint64_t id, const char *descriptor)
{
    enter(id, C_TEXT(descriptor), true);
}

void opari_py_count(uint64_t id, const char *descriptor)
{
    opy_count(id, C_TEXT(descriptor));
}

void opari_py_exit(uint64_t id)
{
    if (may_be_open(id))
        leave_any(id, true);
}

int opari_py_exit_with(uint64_t id, int value)
{
    opari_py_exit(id);
    return value;
}

void opari_py_wait(uint64_t id)
{
    change_state(id, true);
}

void opari_py_work(uint64_t id)
{
    if (may_be_open(id))
        change_state(id, false);
}

void opari_py_suspend(uint64_t id)
{
    leave_any(id, false);
}

void opari_py_resume(uint64_t id, const char *descriptor)
{
    enter_any(id, C_TEXT(descriptor), false, false);
}

void opari_py_on(void)
{
    if (opy_attach())
        STORE(opy_core->off, false);
}

void opari_py_off(void)
{
    if (opy_attach())
        STORE(opy_core->off, true);
}
