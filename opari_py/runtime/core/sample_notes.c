/* What a thread was in when a sample was taken.
 *
 * Only a probe changes that, so the first probe after a sample notes it, and until then it can be read off the thread.
 * Whoever waits for this thread still waits at that probe, so the same moment serves to count them.
 */
#include "frames.h"
#include "sampler.h"

typedef struct {
    const NodeCell *node; /* null outside any region */
    bool waiting;
    uint64_t since;
} Standing;

/* As far as it still shows, at the time `when`. It may be read by any thread. */
static Standing standing_of(const Thread *thread, uint64_t when)
{
    const Seat *seat = LOAD(thread->seat);
    uintptr_t account = LOAD(thread->cell->account);
    /* A member leaves its team only at its next probe. */
    bool has_left = seat && team_has_joined(seat) && opy_join_time(seat) <= when;
    if (has_left || account == (uintptr_t)&thread->cell->outside)
        return (Standing){NULL, false, 0};
    const NodeCell *node = (const NodeCell *)(account & -(uintptr_t)CELL_SIZE);
    return (Standing){node, account == (uintptr_t)&node->own[true], LOAD(thread->cell->last)};
}

static void count_others(const Sampler *own, uint64_t when, SampleNote *note)
{
    for (const Sampler *other = LOAD(opy_core->recording.samplers); other; other = other->next) {
        if (other == own || !LOAD(other->ring) || LOAD(other->has_ended))
            continue;
        Standing standing = standing_of(other->thread, when);
        if (!standing.node)
            continue;
        if (!standing.waiting || standing.since > when)
            note->working++;
        else if (standing.node->flags & NODE_OF_LOCK)
            note->at_lock++;
        else
            note->at_barrier++;
    }
}

/* The probe ahead of a fork has already taken its team. */
static bool is_in_own_team(const Thread *thread)
{
    const Team *team = LOAD(thread->team);
    return team && (team->outer || LOAD(team->begun));
}

static SampleNote note_of(RingRecord record)
{
    const Sampler *sampler = record.sampler;
    const Thread *thread = sampler->thread;
    /* Counted back from now: the clocks' rates are not known well enough to span a run. */
    uint64_t now = read_clock(), age_ns = opari_py_monotonic_ns() - record_word(record, WORD_TIME);
    uint64_t when = now - opy_ticks_in(age_ns);
    Standing standing = standing_of(thread, when);
    SampleNote note = {.position = record.position, .path = standing.node ? standing.node->path : 0, .working = 1,
                       .is_serial = sampler->is_main && !is_in_own_team(thread), .is_dropped = LOAD(opy_core->off)};
    bool is_idle = !standing.node && !sampler->is_main && LOAD(thread->last_seat);
    note.state = is_idle ? SAMPLE_IDLE : standing.waiting ? SAMPLE_WAIT : SAMPLE_WORK;
    if (note.state == SAMPLE_WORK && !note.is_serial)
        count_others(sampler, when, &note);
    return note;
}

/* On the thread itself, ahead of any change of its region or state. */
COLD void opy_note_samples(Thread *thread)
{
    Sampler *sampler = thread->sampler;
    uint64_t head = LOAD(sampler->ring->data_head), tail = LOAD(sampler->ring->data_tail);
    uint64_t noted = LOAD(sampler->noted);
    RingRecord record = {sampler, noted > tail && noted <= head ? noted : tail};
    for (unsigned size; record.position < head && (size = record_header(record).size); record.position += size) {
        uint64_t written = sampler->notes_written;
        if (record_header(record).type == PERF_RECORD_SAMPLE && written - LOAD(sampler->notes_read) < MOST_NOTES) {
            sampler->notes[written % MOST_NOTES] = note_of(record);
            STORE(sampler->notes_written, written + 1);
        }
    }
    STORE(sampler->noted, head);
    opy_ensure_collector();
}

/* For the collector. False if a probe is at work on the thread just now, and has still to note the record. */
bool opy_take_note(RingRecord record, SampleNote *note)
{
    Sampler *sampler = (Sampler *)record.sampler;
    uint64_t written = LOAD(sampler->notes_written);
    for (uint64_t read = sampler->notes_read; read < written; read++) {
        *note = sampler->notes[read % MOST_NOTES];
        if (note->position > record.position)
            break;
        STORE(sampler->notes_read, read + 1);
        if (note->position == record.position)
            return true;
    }
    *note = note_of(record);
    note->is_dropped |= LOAD(sampler->has_ended);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return LOAD(sampler->notes_written) == written;
}
