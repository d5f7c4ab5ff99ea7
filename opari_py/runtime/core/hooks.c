/* What the hooks do on either side of the library's call. They serve every OpenMP library alike. */
#include "hooks.h"
#include "teams.h"
#include "threads.h"

/* For the team that the calling thread is about to start; empty if no probe has announced one. */
Ticket opy_ticket(void)
{
    Thread *thread = opy_local.thread;
    Team *team = thread && !thread->busy ? thread->team : NULL;
    if (!team || !team->by_openmp)
        return NO_TICKET;
    if (LIKELY(!team->begun))
        return (Ticket){team, team->id, team->is_combined};
    /* A team has ended since the probe: code without probes has forked it, in one of the directive's expressions. */
    if (team->is_combined && thread->top->id == team->id && thread->top->waiting && omp_get_level() == team->level)
        team->was_mistaken = true;
    return NO_TICKET;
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
