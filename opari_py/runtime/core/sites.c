/* How a member finds the fork that it belongs to, where no hook has handed it a ticket.
 *
 * Probes pass literals only, so it looks at a site: the region and the thread numbers of the enclosing teams. That is
 * unique unless threads of the program's own fork the same region at once. A team holds the site until its members have
 * all begun. One that comes meanwhile is an intruder, and until it joins, members without a ticket record no wait.
 */
#include "sites.h"
#include "process.h"

static COLD Site *add_site(Thread *thread, uint64_t id, uint64_t place)
{
    Recording *recording = &opy_core->recording;
    opari_py_saved saved = opy_lock_recording();
    Site *site = opari_py_table_get(&recording->sites, id, place);
    if (!site && (site = opari_py_allocate(sizeof *site))) {
        *site = (Site){.id = id, .place = place};
        if (!opari_py_table_put(&recording->sites, id, place, site))
            site = NULL;
    }
    if (site)
        opari_py_table_put(&thread->sites, id, place, site);
    opy_unlock_recording(saved);
    return site;
}

Site *opy_site_of(Thread *thread, uint64_t id, int enclosing_levels)
{
    uint64_t place = 0;
    for (int level = 1; level <= enclosing_levels; level++) {
        int number = omp_get_ancestor_thread_num(level);
        place = opari_py_hash(place, &number, sizeof number);
    }
    Site *site = thread->last_site;
    if (site && site->id == id && site->place == place)
        return site;
    site = opari_py_table_get(&thread->sites, id, place);
    return thread->last_site = site ? site : add_site(thread, id, place);
}

static bool still_gathering(Team *team, const Site *site)
{
    if (LOAD(team->site) != site)
        return false;
    int size = LOAD(team->size), begun = 1;
    for (Seat *seat = LOAD(team->seats); seat; seat = seat->next)
        begun += LOAD(seat->cell->round) == LOAD(team->round);
    return size == SIZE_UNKNOWN || begun < size;
}

static bool try_turn(Site *site, Team *team)
{
    if (__atomic_exchange_n(&site->turn, 1, __ATOMIC_ACQUIRE))
        return false;
    Team *holder = site->team;
    bool free = !holder || holder == team || !still_gathering(holder, site);
    if (free) {
        STORE(team->site, site);
        if (holder != team)
            STORE(site->team, team);
    }
    opari_py_unlock(&site->turn);
    return free;
}

/* A fork never waits for its turn: that would slow the program down. */
void opy_take_turn(Site *site, Team *team)
{
    if (LIKELY(try_turn(site, team)))
        return;
    STORE(site->was_intruded, true);
    __atomic_add_fetch(&site->intruders, 1, __ATOMIC_SEQ_CST);
    team->intruding = true;
    STORE(team->site, site);
}
