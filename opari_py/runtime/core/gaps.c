/* Measuring that is switched off, regions that are filtered, and teams and barriers without probes. */
#include "gaps.h"
#include "frames.h"
#include "tallies.h"

/* One word holds the whole state, so threads need no lock to switch or to read it. */
static void switch_measuring(bool off)
{
    Thread *thread = claim_caller();
    if (thread && thread->sampler)
        opy_note_samples(thread);
    if (opy_core)
        STORE(opy_core->off, off);
    if (!thread)
        return;
    uint64_t word = LOAD(opy_core->off_word), switched;
    while ((word & 1) != off) {
        uint64_t now = read_clock();
        switched = off ? (now - (word >> 1)) << 1 | 1 : ticks_off(word, now) << 1;
        if (__atomic_compare_exchange_n(&opy_core->off_word, &word, switched, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            STORE(opy_core->recording.header->off_word, word = switched);
    }
    release(thread);
}

void opari_py_on(void)
{
    if (opari_py_attach() && LOAD(opy_core->off))
        switch_measuring(false);
}

void opari_py_off(void)
{
    if (opari_py_attach() && !LOAD(opy_core->off))
        switch_measuring(true);
}

/* Ahead of a change to the counter that the thread's time goes to. */
COLD void opy_tally_time_off(Thread *thread, uint64_t now)
{
    ThreadCell *cell = thread->cell;
    uint64_t total = ticks_off(LOAD(opy_core->off_word), now);
    if (total > cell->off_seen)
        add_to_tally(thread, thread->top->path, thread->top->waiting ? TALLY_OFF_IN_WAIT : TALLY_OFF_IN_WORK,
                     total - cell->off_seen, 0);
    cell->off_seen = total;
}

/* A filtered region reads no clock, so all that is known is which time it lies in. */
COLD void opy_mark_filtered(Thread *thread, Slot *slot)
{
    const Frame *top = thread->top;
    Hiding hides = slot->region->hides;
    if (hides == HIDES_NOTHING || LOAD(opy_core->off))
        return;
    slot->marked_path = top->path;
    if (top->waiting)
        add_to_tally(thread, top->path, TALLY_FILTERED_IN_WAIT, 0, 0);
    else if (hides != HIDES_WORK)
        add_to_tally(thread, top->path, hides == HIDES_CALL ? TALLY_FILTERED_CALL : TALLY_FILTERED_IN_WORK, 0, 0);
}

Gap opy_open_gap(Thread *thread)
{
    if (LOAD(opy_core->off) || thread->top->waiting)
        return (Gap){0};
    uint64_t now = charge(thread, read_clock());
    const uint64_t *counter = (const uint64_t *)(uintptr_t)thread->cell->account;
    return (Gap){.counter = counter, .before = *counter, .start = now, .path = thread->top->path};
}

void opy_close_gap(Thread *thread, const Gap *gap, TallyKind kind, int others)
{
    TallyCell *tally = gap->counter ? tally_of(thread, gap->path, kind) : NULL;
    if (!tally)
        return;
    uint64_t length = charge(thread, read_clock()) - gap->start;
    tally->count++;
    tally->ticks += *gap->counter - gap->before;
    tally->amount += length;
    tally->detail += length * (uint64_t)others;
}
