/* Trip counts, schedules, and what handing out chunks and tasks costs. */
#include "library_calls.h"
#include "frames.h"
#include "tallies.h"

/* A prime, so that a loop's pattern cannot hide from the timed calls. */
#define CALLS_PER_TIMING 61
#define MONOTONIC_SCHEDULE 0x80000000u

extern void omp_get_schedule(unsigned *kind, int *chunk) __attribute__((weak, visibility("default")));

StandIn opy_stand_ins[STAND_INS];

/* The calling thread, claimed, if it serves in a team with probes. Elsewhere its innermost region is not the caller. */
HOT Thread *claim_member(void)
{
    Thread *thread = opy_local.thread;
    return thread && opy_local.ticket.id && !LOAD(opy_core->off) && claim(thread) ? thread : NULL;
}

/* Tasks also run at a team's closing barrier, where a thread has handed in its ticket. */
HOT Thread *claim_encountering(void)
{
    return opy_local.thread && !LOAD(opy_core->off) ? claim_caller() : NULL;
}

uint64_t opy_unsigned_trips(bool is_up, uint64_t start, uint64_t end, uint64_t step)
{
    uint64_t distance = is_up ? end - start : start - end, stride = is_up ? step : -step;
    return stride && (is_up ? start < end : start > end) ? (distance - 1) / stride + 1 : 0;
}

uint64_t opy_trips(int64_t start, int64_t end, int64_t step)
{
    const uint64_t sign = UINT64_C(1) << 63;
    return opy_unsigned_trips(step > 0, (uint64_t)start ^ sign, (uint64_t)end ^ sign, (uint64_t)step);
}

void opy_note_loop(uint64_t trips, Schedule schedule, uint64_t chunk)
{
    Thread *thread = opy_local.thread;
    bool is_forking = thread && thread->team && !thread->team->begun;
    if (!(thread = is_forking ? claim_encountering() : claim_member()))
        return;
    TallyCell *tally = tally_of(thread, thread->top->path, TALLY_LOOPS);
    if (tally) {
        unsigned kind = schedule;
        int size = chunk > INT_MAX ? INT_MAX : (int)chunk;
        if (schedule == SCHEDULE_RUNTIME && omp_get_schedule)
            omp_get_schedule(&kind, &size);
        tally->count++;
        tally->amount += trips;
        tally->largest = trips > tally->largest ? trips : tally->largest;
        tally->detail = (uint64_t)(size > 0 ? size : 0) << 8 | (kind & ~MONOTONIC_SCHEDULE & 0xff);
    }
    release(thread);
}

TimedCall opy_begin_call(TallyKind kind)
{
    Thread *thread = kind == TALLY_CHUNKS ? claim_member() : claim_encountering();
    if (!thread)
        return (TimedCall){0};
    TallyCell *tally = tally_of(thread, thread->top->path, kind);
    release(thread);
    if (LIKELY(!tally || ++tally->count % CALLS_PER_TIMING))
        return (TimedCall){0};
    /* The span between two readings is what the clock itself will add. */
    uint64_t first = read_clock_in_order(), second = read_clock_in_order();
    return (TimedCall){tally, second + (second - first), (size_t)(thread->top - thread->frames),
                       thread->inner_tasks};
}

/* A counted task leaves no frame, so its making cannot be timed. */
TimedCall opy_begin_undeferred(void)
{
    Thread *thread = opy_local.thread && opy_local.thread->top->counted_tasks ? claim_encountering() : NULL;
    if (!thread)
        return opy_begin_call(TALLY_TASKS);
    opy_local.unseen_makings = CALLS_PER_TIMING - 1;
    TallyCell *tally = tally_of(thread, thread->top->path, TALLY_TASKS);
    if (tally) {
        tally->count++;
        tally->largest += opy_local.unseen_makings;
    }
    release(thread);
    return (TimedCall){0};
}

/* A task that ran inside the call is no part of its cost. The frame that it has left says when it began. */
void opy_end_call(TimedCall call)
{
    uint64_t now = read_clock_in_order();
    const Thread *thread = opy_local.thread;
    if (!thread || thread->index != call.tally->thread || thread->top != thread->frames + call.depth)
        return;
    uint64_t last = thread->cell->last;
    if (last <= call.start && thread->inner_tasks != call.inner_tasks)
        return;
    if (last > call.start) {
        if (thread->top == thread->last_frame || thread->top[1].start < call.start)
            return;
        now -= last - thread->top[1].start;
    }
    call.tally->amount++;
    call.tally->ticks += now > call.start ? now - call.start : 0;
}

Wait opy_begin_waiting(void)
{
    Thread *thread = claim_encountering();
    if (!thread)
        return NO_WAIT;
    const Frame *top = thread->top;
    Wait wait = top->node && !top->waiting ? (Wait){top->id, top->node->own[true]} : NO_WAIT;
    if (wait.id)
        set_waiting(thread, true, read_clock());
    release(thread);
    return wait;
}

void opy_end_waiting(Wait wait, bool is_for_tasks)
{
    Thread *thread = wait.id ? claim_caller_in(wait.id) : NULL;
    if (!thread)
        return;
    if (surface(thread, wait.id, ~0u)) {
        set_waiting(thread, false, read_clock());
        /* Only in a region that also waits at a barrier must the two be told apart, and that is never a task. */
        const Frame *top = thread->top;
        if (is_for_tasks && top->kind != FRAME_TASK)
            add_to_tally(thread, top->path, TALLY_TASK_WAITS, top->node->own[true] - wait.waited_before, 0);
    }
    release(thread);
}

Wait opari_py_begin_task_wait(void)
{
    return opy_begin_waiting();
}

void opari_py_end_task_wait(Wait wait)
{
    opy_end_waiting(wait, true);
}

/* Null inside an iteration: a taskloop that is met there is another one, without probes. */
static const Region *innermost_construct(const Thread *thread)
{
    const Frame *top = thread ? thread->top : NULL;
    return top && top->node && top->kind != FRAME_ITERATION ? known_slot(thread, top->id)->region : NULL;
}

bool opy_is_in_bare_taskloop(void)
{
    const Region *region = innermost_construct(opy_local.thread);
    return region && region->taskloop == TASKLOOP_BARE;
}

/* No lock: a forked child might find it taken. Threads that race for one loop may take a row each. */
static int row_of(void (*body)(void), uint64_t id)
{
    for (int row = 0; row < STAND_INS; row++) {
        StandIn *each = &opy_stand_ins[row];
        uint64_t owner = LOAD(each->id);
        if (!owner && __atomic_compare_exchange_n(&each->id, &owner, id, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
            STORE(each->body, body);
            return row;
        }
        if (owner == id && LOAD(each->body) == body)
            return row;
    }
    return -1;
}

int opy_stand_in_for(void (*body)(void))
{
    Thread *thread = claim_encountering();
    if (!thread)
        return -1;
    const Region *region = innermost_construct(thread);
    Taskloop taskloop = region ? region->taskloop : TASKLOOP_NONE;
    int row = taskloop == TASKLOOP_BARE ? row_of(body, thread->top->id) : -1;
    if (row >= 0)
        thread->top->node->flags |= NODE_TASKS_SEEN;
    else if (taskloop != TASKLOOP_PROBED)
        add_to_tally(thread, thread->top->path, TALLY_UNSEEN_TASKLOOP, 0, 0);
    release(thread);
    return row;
}
