/* Samples in the profile: a tree of call stacks, and a sum for each thread, call path, state and stack.
 *
 * Only the collector writes here. Both have a bound. Past the tree's a sample keeps its innermost place alone, and
 * past that of the sums only its region.
 */
#include "sampler.h"
#include "process.h"
#include "store.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_CALLERS 50000
#define MOST_PLACES 100000
#define MOST_SUMS 150000
#define MOST_SNAPSHOTS 32768
#define SNAPSHOTS_OF_A_NODE 256

/* The text is the file's time of change in seconds, a blank, and its path. Returns its cell, or 0. */
uint32_t opy_store_module(const char *name)
{
    static const char program[] = "/proc/self/exe";
    SampleStore *store = &opy_core->recording.sample_store;
    char path[PATH_MAX] = "", text[PATH_MAX + 32];
    struct stat status = {0};
    stat(*name ? name : program, &status);
    uint64_t hash = opari_py_hash(0, name, strlen(name));
    uintptr_t cell = (uintptr_t)opari_py_table_get(&store->modules, hash, (uint64_t)status.st_mtime);
    if (cell)
        return (uint32_t)cell;
    if (*name ? !realpath(name, path) : readlink(program, path, sizeof path - 1) < 0)
        snprintf(path, sizeof path, "%s", name);
    int length = snprintf(text, sizeof text, "%lld %s", (long long)status.st_mtime, path);
    opari_py_saved saved = opy_lock_recording();
    cell = opy_store_text(TAG_MODULE, 0, text, (size_t)length);
    opy_unlock_recording(saved);
    if (cell)
        opari_py_table_put(&store->modules, hash, (uint64_t)status.st_mtime, (void *)cell);
    return (uint32_t)cell;
}

static void *take_cell(uint32_t tag, uint32_t *index)
{
    opari_py_saved saved = opy_lock_recording();
    uint32_t *cell = opy_take_cells(1, index);
    opy_unlock_recording(saved);
    if (cell)
        STORE(*cell, tag);
    return cell;
}

/* Returns its number, or 0 if it is new and there are `most` already. */
static uint32_t place_under(uint32_t caller, CodePlace place, size_t most)
{
    SampleStore *store = &opy_core->recording.sample_store;
    uint64_t key = (uint64_t)caller << 32 | place.module;
    uintptr_t number = (uintptr_t)opari_py_table_get(&store->places, key, place.offset);
    if (number || store->places.count >= most)
        return (uint32_t)number;
    PlacesCell *cell = store->places_cell;
    if ((!cell || cell->count == PLACES_IN_CELL) && !(cell = store->places_cell = take_cell(TAG_PLACES, &store->places_index)))
        return 0;
    number = (uintptr_t)store->places_index * (PLACES_IN_CELL + 1) + cell->count;
    cell->places[cell->count] = (StoredPlace){caller, place.module, place.offset};
    STORE(cell->count, cell->count + 1);
    opari_py_table_put(&store->places, key, place.offset, (void *)number);
    return (uint32_t)number;
}

static uint32_t place_of(const CallStack *stack)
{
    if (!stack->depth)
        return 0;
    uint32_t caller = stack->is_cut ? CALLERS_UNKNOWN : 0;
    for (unsigned level = stack->depth - 1; level; level--) {
        if (!(caller = place_under(caller, stack->places[level], MOST_CALLERS)))
            return place_under(CALLERS_UNKNOWN, stack->places[0], MOST_PLACES);
    }
    return place_under(caller, stack->places[0], MOST_CALLERS) ?:
           place_under(stack->depth > 1 ? CALLERS_UNKNOWN : caller, stack->places[0], MOST_PLACES);
}

static SampleSum *sum_of(SampleSum key)
{
    SampleStore *store = &opy_core->recording.sample_store;
    uint64_t where = (uint64_t)key.thread << 32 | key.path, what = (uint64_t)key.place << 32 | key.state;
    SampleSum *sum = opari_py_table_get(&store->sums, where, what);
    if (sum)
        return sum;
    if (key.place && store->sums.count >= MOST_SUMS)
        return sum_of((SampleSum){.thread = key.thread, .path = key.path, .state = key.state});
    uint32_t index;
    SamplesCell *cell = store->sums_cell;
    if ((!cell || cell->count == SUMS_IN_CELL) && !(cell = store->sums_cell = take_cell(TAG_SAMPLES, &index)))
        return NULL;
    *(sum = &cell->sums[cell->count]) = key;
    STORE(cell->count, cell->count + 1);
    opari_py_table_put(&store->sums, where, what, sum);
    return sum;
}

uint32_t opy_store_sample(const Sampler *sampler, const SampleNote *note, const CallStack *stack, uint64_t amount)
{
    SampleSum key = {.thread = sampler->thread->index, .path = note->path, .place = place_of(stack), .state = note->state};
    SampleSum *sum = sum_of(key);
    if (!sum)
        return 0;
    sum->amount += amount;
    sum->barrier_ns += amount * note->at_barrier / note->working;
    sum->lock_ns += amount * note->at_lock / note->working;
    return sum->place;
}

/* The first few of each thread and call path. They follow one another, which shows how fast addresses move. */
void opy_store_snapshot(RingRecord record, uint32_t path, uint32_t place)
{
    SampleStore *store = &opy_core->recording.sample_store;
    Snapshot snapshot = {.thread = record.sampler->thread->index, .path = path, .place = place,
                         .monotonic_ns = record_word(record, WORD_TIME)};
    if (WORD_STACK_BYTES - WORD_REGISTERS != SNAPSHOT_REGISTERS || !place || store->snapshots == MOST_SNAPSHOTS)
        return;
    unsigned *count = opari_py_table_get(&store->snapshot_counts, snapshot.thread, path);
    if (!count && (count = opari_py_allocate(sizeof *count)))
        opari_py_table_put(&store->snapshot_counts, snapshot.thread, path, count);
    if (!count || *count == SNAPSHOTS_OF_A_NODE)
        return;
    ++*count;
    store->snapshots++;
    for (int i = 0; i < SNAPSHOT_REGISTERS; i++)
        snapshot.registers[i] = record_word(record, WORD_REGISTERS + i);
    opari_py_saved saved = opy_lock_recording();
    opy_store_text(TAG_SNAPSHOT, 0, (const char *)&snapshot, sizeof snapshot);
    opy_unlock_recording(saved);
}
