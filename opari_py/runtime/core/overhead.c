/* What a visit costs in this process, with this process's settings: tried on a thread record that is thrown away. */
#include "overhead.h"
#include "counters.h"
#include "frames.h"

#define TRIAL_ID 1
#define TRIAL_VISITS 64
#define TRIALS 8
#define VISITS_PER_COST 1024

static __attribute__((noinline)) void trial_enter(Thread *thread)
{
    if (claim(thread)) {
        NodeCell *node = node_of(thread, known_slot(thread, TRIAL_ID), thread->top->path);
        open_frame(thread, TRIAL_ID, node, FRAME_PLAIN, false, true);
        release(thread);
    }
}

static __attribute__((noinline)) void trial_exit(Thread *thread)
{
    if (claim(thread)) {
        close_frame(thread, read_clock());
        release(thread);
    }
}

static uint64_t time_visits(Thread *trial)
{
    if (trial->buffer)
        trial->buffer->count = 0;
    uint64_t start = read_clock();
    for (int visit = 0; visit < TRIAL_VISITS; visit++) {
        trial_enter(trial);
        trial_exit(trial);
    }
    return (read_clock() - start) * (VISITS_PER_COST / TRIAL_VISITS);
}

static uint64_t time_readings(Thread *thread)
{
    uint64_t start = read_clock();
    for (int reading = 0; reading < 2 && thread->sampling; reading++)
        opy_read_counters(thread);
    return thread->sampling ? (read_clock() - start) * VISITS_PER_COST : 0;
}

uint64_t opy_visit_cost(Thread *thread)
{
    Region region = {0};
    NodeCell node = {0};
    ThreadCell cell = {0};
    Slot slot = {.id = TRIAL_ID, .node = &node, .region = &region};
    Frame frames[2] = {{.kind = FRAME_ROOT}};
    Thread trial = {.top = frames, .frames = frames, .last_frame = frames + 1, .slots = &slot, .cell = &cell,
                    .capacity = UINT32_MAX, .flush_from = UINT32_MAX};
    if (thread->buffer)
        trial.buffer = opari_py_allocate(sizeof(Chunk) + 2 * TRIAL_VISITS * sizeof(Event));
    charge_next_to(&trial, frames);
    uint64_t least = UINT64_MAX;
    for (int attempt = 0; attempt < TRIALS; attempt++) {
        uint64_t cost = time_visits(&trial) + time_readings(thread);
        least = cost < least ? cost : least;
    }
    return least;
}
