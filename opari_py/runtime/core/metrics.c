/* Figures beside time: amounts that adapters add, and counters that are read at every entry and exit. */
#include "counters.h"
#include "frames.h"
#include "store.h"

/* Returns the cell of the metric's name, or 0. */
static uint32_t metric_named(Thread *thread, const char *name)
{
    size_t length = strlen(name);
    uint64_t hash = opari_py_hash(0, name, length);
    uintptr_t cell = (uintptr_t)opari_py_table_get(&thread->metrics, hash, length);
    if (LIKELY(cell))
        return (uint32_t)cell;
    Recording *recording = &opy_core->recording;
    opari_py_saved saved = opy_lock_recording();
    cell = (uintptr_t)opari_py_table_get(&recording->metrics, hash, length);
    if (!cell && (cell = opy_store_text(TAG_METRIC, 0, name, length)))
        opari_py_table_put(&recording->metrics, hash, length, (void *)cell);
    opy_unlock_recording(saved);
    if (cell)
        opari_py_table_put(&thread->metrics, hash, length, (void *)cell);
    return (uint32_t)cell;
}

static ValueCell *value_of(Thread *thread, uint32_t node, const char *name, int32_t key)
{
    uint32_t index, metric = metric_named(thread, name);
    uint64_t column = (uint64_t)metric << 32 | (uint32_t)key;
    ValueCell *value = opari_py_table_get(&thread->values, node, column);
    if (!value && metric && (value = opy_thread_cell(thread, &index))) {
        *value = (ValueCell){.node = node, .metric = metric, .key = key};
        STORE(value->tag, TAG_VALUE);
        opari_py_table_put(&thread->values, node, column, value);
    }
    return value;
}

/* The node may be another thread's: the cell that holds the amount is this one's. */
void opy_add_amount(Thread *thread, uint32_t node, const char *metric, int32_t key, uint64_t amount)
{
    ValueCell *value = node ? value_of(thread, node, metric, key) : NULL;
    if (value) {
        value->count++;
        value->sum += amount;
        value->largest = amount > value->largest ? amount : value->largest;
    }
}

void opari_py_add(uint64_t id, const char *metric, int32_t key, uint64_t amount)
{
    Thread *thread = claim_caller();
    if (!thread)
        return;
    if (thread->top->node && (!id || thread->top->id == id))
        opy_add_amount(thread, thread->top->node->cell, metric, key, amount);
    release(thread);
}

uint32_t opari_py_here(void)
{
    Thread *thread = claim_caller();
    if (!thread)
        return 0;
    uint32_t path = thread->top->path;
    release(thread);
    return path;
}

void opari_py_add_at(uint32_t path, const char *metric, int32_t key, uint64_t amount)
{
    Thread *thread = path ? claim_caller() : NULL;
    if (!thread)
        return;
    const NodeCell *node = thread->top->path == path ? thread->top->node : opy_node_at(thread, path);
    opy_add_amount(thread, node ? node->cell : 0, metric, key, amount);
    release(thread);
}

/* Brings a node's counters up to the last reading. One that is only now opened starts from there. */
static void settle(Thread *thread, const NodeCell *node, bool opening)
{
    for (unsigned i = 0; node && i < opy_core->sampled_count; i++) {
        ValueCell *value = value_of(thread, node->cell, opy_core->sampled[i].name, OPARI_PY_NO_KEY);
        if (!value)
            continue;
        value->count += opening;
        value->sum += opening ? 0 : thread->readings[i] - value->opened;
        value->opened = thread->readings[i];
    }
}

/* The innermost region is always settled, because a member's visit may end with no further probe. */
void opy_take_readings(Thread *thread, const Frame *opened, const Frame *closed)
{
    if (!opy_read_counters(thread))
        return;
    if (closed)
        settle(thread, closed->node, false);
    settle(thread, thread->top->node, opened && opened->outermost);
}

void opy_settle_all(Thread *thread)
{
    if (!opy_read_counters(thread))
        return;
    for (const Frame *frame = thread->top; frame->kind != FRAME_ROOT; frame--)
        settle(thread, frame->node, false);
}
