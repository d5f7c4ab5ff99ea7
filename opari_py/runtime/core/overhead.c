/* What a visit costs in this process, with this process's settings: tried on a thread record that is thrown away. */
#include "overhead.h"
#include "counters.h"
#include "frames.h"

#include <signal.h>

#define TRIAL_ID 1
#define TRIAL_VISITS 64
#define TRIALS 8
#define VISITS_PER_COST 1024

static uint64_t time_visits(Thread *trial)
{
    /* Called as the program calls them, and not inlined. */
    static void (*volatile enter)(uint64_t, const char *) = opari_py_enter;
    static void (*volatile leave)(uint64_t) = opari_py_exit;
    if (trial->buffer)
        trial->buffer->count = 0;
    uint64_t start = read_clock_in_order();
    for (int visit = 0; visit < TRIAL_VISITS; visit++) {
        enter(TRIAL_ID, "");
        leave(TRIAL_ID);
    }
    return (read_clock_in_order() - start) * (VISITS_PER_COST / TRIAL_VISITS);
}

static uint64_t time_readings(Thread *thread)
{
    uint64_t start = read_clock();
    for (int reading = 0; reading < 2 && thread->reads_counters; reading++)
        opy_read_counters(thread);
    return thread->reads_counters ? (read_clock() - start) * VISITS_PER_COST : 0;
}

static uint64_t least_cost(Thread *trial, Thread *sampled)
{
    uint64_t least = UINT64_MAX;
    for (int attempt = 0; attempt < TRIALS; attempt++) {
        uint64_t cost = time_visits(trial) + time_readings(sampled);
        least = cost < least ? cost : least;
    }
    return least;
}

/* For a thread that is being adopted, and so has no record in `opy_local` yet. */
void opy_measure_probes(Thread *thread, Header *header)
{
    if (LOAD(opy_core->off))
        return;
    Region region = {0};
    NodeCell node = {0};
    ThreadCell cell = {.off_seen = thread->cell->off_seen};
    Slot slot = {.id = TRIAL_ID, .node = &node, .region = &region};
    Frame frames[2] = {{.kind = FRAME_ROOT}};
    TallyCell unused = {0};
    Thread *trial = opari_py_allocate(sizeof *trial);
    if (!trial)
        return;
    *trial = (Thread){.top = frames, .frames = frames, .last_frame = frames + 1, .slots = &slot, .cell = &cell,
                      .interval_end = UINT64_MAX, .capacity = UINT32_MAX, .flush_from = UINT32_MAX};
    /* In case another thread switches measuring off meanwhile. */
    trial->recent_tallies[TALLY_OFF_IN_WORK] = &unused;
    if (thread->buffer)
        trial->buffer = opari_py_allocate(sizeof(Chunk) + 2 * TRIAL_VISITS * sizeof(Event));
    charge_next_to(trial, frames);

    /* A signal handler's probes must not find this record. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    opy_local.thread = trial;
    header->visit_cost = least_cost(trial, thread);
    slot.mode = SLOT_COUNTED;
    slot.until_trial = TRIALS * TRIAL_VISITS;
    header->count_cost = least_cost(trial, trial);
    opy_local.thread = NULL;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
