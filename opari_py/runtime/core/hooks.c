/* What the hooks do on either side of the library's call. They serve every OpenMP library alike. */
#include "hooks.h"
#include "frames.h"
#include "unprobed.h"

/* Its name says which instance of a template runs, even where that was inlined and there is no debug information. */
void opy_note_body(const Team *team, uintptr_t body)
{
    if (team && team->call_site && UNLIKELY(!team->call_site->has_body))
        opy_store_body(team->call_site, body);
}

/* Returns the ticket of the team around, for opy_end_serving. */
Ticket opy_begin_serving(Ticket ticket)
{
    Ticket outer = opy_local.ticket;
    opy_local.ticket = ticket;
    if (ticket.is_combined)
        opari_py_begin(ticket.id);
    return outer;
}

void opy_end_serving(Ticket outer)
{
    if (opy_local.ticket.is_combined)
        opari_py_arrive(opy_local.ticket.id);
    else if (!opy_local.ticket.id && omp_get_num_threads)
        opy_local.unprobed_size = opy_is_in_adapters_team() ? 1 : omp_get_num_threads();
    opy_local.ticket = outer;
}

/* Returns the region that now waits, or 0. Other regions than combined ones have probes around their waiting. */
uint64_t opy_begin_library_wait(void)
{
    const Thread *thread = opy_local.thread;
    uint64_t id = opy_local.ticket.id;
    if (!opy_local.ticket.is_combined || !thread || thread->top->id != id)
        return 0;
    opari_py_wait(id);
    return id;
}

/* For a fork or a barrier that no probe has announced. A thread that has met no probe is not made to record. */
Gap opy_begin_unprobed(void)
{
    Thread *thread = opy_local.thread && !opy_local.thread->top->waiting ? claim_caller() : NULL;
    if (!thread)
        return (Gap){0};
    Gap gap = opy_open_gap(thread);
    release(thread);
    return gap;
}

void opy_end_unprobed(const Gap *gap, TallyKind kind)
{
    int others = kind == TALLY_UNPROBED_TEAM ? opy_local.unprobed_size - 1 : 0;
    Thread *thread = opy_local.thread && (others > 0 || kind != TALLY_UNPROBED_TEAM) ? claim_caller() : NULL;
    if (thread) {
        opy_close_gap(thread, gap, kind, others);
        release(thread);
    }
}
