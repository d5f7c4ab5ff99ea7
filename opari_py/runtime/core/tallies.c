/* A thread's first use of a tally. */
#include "tallies.h"
#include "regions.h"

COLD TallyCell *opy_find_tally(Thread *thread, uint32_t path, TallyKind kind)
{
    uint32_t index;
    TallyCell *tally = opari_py_table_get(&thread->tallies, path, kind);
    if (!tally && (tally = opy_thread_cell(thread, &index))) {
        *tally = (TallyCell){.thread = thread->index, .path = path, .kind = kind};
        STORE(tally->tag, TAG_TALLY);
        opari_py_table_put(&thread->tallies, path, kind, tally);
    }
    return thread->recent_tallies[kind] = tally;
}
