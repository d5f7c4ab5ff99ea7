/* A probe that finds its thread's interval over hands in what each of the thread's nodes has gained in it.
 *
 * All threads add to one series for each region. When the run outgrows a series, neighbouring intervals are joined.
 */
#include "intervals.h"
#include "frames.h"
#include "store.h"

#define FIRST_INTERVAL_NS 50000000

typedef struct {
    int lock;
    IntervalsCell *cells;
} RegionSeries;

struct Followed {
    Followed *next;
    const uint64_t *work;
    const NodeCell *node; /* null for the time outside any region */
    uint32_t region;
    RegionSeries *series;
    IntervalSums handed_in;
};

void opy_start_intervals(Header *header)
{
    header->interval_ticks = opy_ticks_in(FIRST_INTERVAL_NS);
}

void opy_follow_node(Thread *thread, const uint64_t *work, const NodeCell *node, uint32_t region)
{
    Followed *followed = opari_py_allocate(sizeof *followed);
    if (followed) {
        *followed = (Followed){.next = thread->followed, .work = work, .node = node, .region = region};
        STORE(thread->followed, followed);
    }
}

/* A moment, as a count of the shortest intervals. */
static uint64_t step_at(uint64_t ticks)
{
    const Header *header = opy_core->recording.header;
    return ticks > header->first.ticks ? (ticks - header->first.ticks) / header->interval_ticks : 0;
}

/* How often intervals have been joined by then. */
static unsigned level_at(uint64_t step)
{
    unsigned level = 0;
    while (step >> level >= INTERVALS)
        level++;
    return level;
}

static uint64_t end_of_interval_at(uint64_t ticks)
{
    const Header *header = opy_core->recording.header;
    unsigned level = level_at(step_at(ticks));
    return header->first.ticks + (((step_at(ticks) >> level) + 1) << level) * header->interval_ticks;
}

/* It wants the recording's lock. */
static RegionSeries *series_of(uint32_t region)
{
    RegionSeries *series = opari_py_table_get(&opy_core->recording.series, region, 0);
    uint32_t index;
    if (series || !(series = opari_py_allocate(sizeof *series)))
        return series;
    if (!(series->cells = opy_take_cells(INTERVALS / INTERVALS_IN_CELL, &index)))
        return NULL;
    for (uint32_t first = 0; first < INTERVALS; first += INTERVALS_IN_CELL) {
        IntervalsCell *cell = &series->cells[first / INTERVALS_IN_CELL];
        *cell = (IntervalsCell){.region = region, .first = first};
        STORE(cell->tag, TAG_INTERVALS);
    }
    opari_py_table_put(&opy_core->recording.series, region, 0, series);
    return series;
}

static IntervalSums *interval_in(const RegionSeries *series, uint64_t number)
{
    return &series->cells[number / INTERVALS_IN_CELL].sums[number % INTERVALS_IN_CELL];
}

static void add_sums(IntervalSums *to, IntervalSums sums)
{
    *to = (IntervalSums){to->work + sums.work, to->wait + sums.wait, to->visits + sums.visits};
}

/* A kill in the middle leaves cells of two levels, by which the reader knows. */
static void join_intervals(const RegionSeries *series)
{
    STORE(series->cells->level, series->cells->level + 1);
    for (uint64_t number = 1; number < INTERVALS; number++) {
        add_sums(interval_in(series, number / 2), *interval_in(series, number));
        *interval_in(series, number) = (IntervalSums){0, 0, 0};
    }
    for (unsigned cell = 1; cell < INTERVALS / INTERVALS_IN_CELL; cell++)
        STORE(series->cells[cell].level, series->cells->level);
}

/* At the process's end these are another thread's counters, which it may still raise. Each is one word. */
__attribute__((no_sanitize_thread, noinline)) static uint64_t peek(const uint64_t *counter)
{
    return *(const volatile uint64_t *)counter;
}

static void hand_in(Followed *followed, uint64_t step, bool has_lock)
{
    const NodeCell *node = followed->node;
    IntervalSums before = followed->handed_in, now = {.work = peek(followed->work)};
    if (node) {
        now.wait = peek(&node->own[true]);
        now.visits = peek(&node->visits) + peek(&node->untimed);
    }
    if (!memcmp(&now, &before, sizeof now))
        return;
    if (!followed->series) {
        opari_py_saved saved = has_lock ? opari_py_save() : opy_lock_recording();
        followed->series = series_of(followed->region);
        (has_lock ? opari_py_restore : opy_unlock_recording)(saved);
    }
    RegionSeries *series = followed->series;
    if (!series)
        return;
    opari_py_lock(&series->lock);
    while (series->cells->level < level_at(step))
        join_intervals(series);
    add_sums(interval_in(series, step >> series->cells->level),
             (IntervalSums){now.work - before.work, now.wait - before.wait, now.visits - before.visits});
    opari_py_unlock(&series->lock);
    followed->handed_in = now;
}

static void hand_in_all(Thread *thread, uint64_t ticks, bool has_lock)
{
    for (Followed *followed = LOAD(thread->followed); followed; followed = followed->next)
        hand_in(followed, step_at(ticks), has_lock);
}

COLD void opy_pass_intervals(Thread *thread, uint64_t now)
{
    sigset_t mask;
    opari_py_saved saved = opy_lock(&thread->intervals_lock, &mask);
    while ((thread->interval_end = end_of_interval_at(thread->cell->last)) <= now) {
        charge_in_interval(thread, thread->interval_end);
        hand_in_all(thread, thread->interval_end - 1, false);
    }
    opy_unlock(&thread->intervals_lock, &mask, saved);
}

/* A run within its first interval needs none. A thread that is handing in just now is left to it. */
void opy_close_intervals(void)
{
    if (!step_at(read_clock()))
        return;
    for (Thread *thread = opy_core->recording.threads; thread; thread = thread->next) {
        if (!__atomic_exchange_n(&thread->intervals_lock, 1, __ATOMIC_ACQUIRE)) {
            hand_in_all(thread, peek(&thread->cell->last), true);
            opari_py_unlock(&thread->intervals_lock);
        }
    }
}
