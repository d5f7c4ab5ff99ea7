#include "lock_holds.h"
#include "frames.h"
#include "steps.h"

/* A thread that takes more different locks than this seldom meets another at one of them. */
#define MOST_LOCKS 128

/* Of locks that are held together, the outermost is timed. */
void opy_note_lock_taken(const void *lock)
{
    Thread *thread = opy_local.thread;
    if (UNLIKELY(!thread))
        return;
    if (UNLIKELY(thread->log.is_open))
        opy_log(STEP_LOCK, (uintptr_t)lock);
    if (thread->hold.lock || !is_timed_hold(++thread->hold.count))
        return;
    thread->hold.lock = lock;
    thread->hold.path = thread->top->path;
    thread->hold.start = read_clock();
}

static COLD void add_hold(Thread *thread)
{
    uint64_t ticks = read_clock() - thread->hold.start, address = (uintptr_t)thread->hold.lock;
    thread->hold.lock = NULL;
    if (LOAD(opy_core->off) || !claim(thread))
        return;
    uint32_t index;
    HoldsCell *cell = opari_py_table_get(&thread->holds, thread->hold.path, address);
    if (!cell && thread->holds.count < MOST_LOCKS && (cell = opy_thread_cell(thread, &index))) {
        *cell = (HoldsCell){.thread = thread->index, .path = thread->hold.path, .lock = address};
        STORE(cell->tag, TAG_HOLDS);
        opari_py_table_put(&thread->holds, thread->hold.path, address, cell);
    }
    if (cell) {
        uint64_t weight = thread->hold.count > FIRST_HOLDS ? HOLDS_PER_TIMING : 1;
        cell->count += weight;
        cell->ticks += weight * ticks;
    }
    release(thread);
}

void opy_note_lock_freed(const void *lock)
{
    Thread *thread = opy_local.thread;
    if (UNLIKELY(!thread))
        return;
    if (UNLIKELY(thread->log.is_open))
        opy_log(STEP_UNLOCK, (uintptr_t)lock);
    if (UNLIKELY(thread->hold.lock == lock))
        add_hold(thread);
}
