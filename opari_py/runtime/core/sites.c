/* How a member finds the fork that it belongs to.
 *
 * Probes pass literals only, so a member finds its team at a site: the region and the thread numbers of the enclosing
 * teams. That is unique unless threads of the program's own fork the same region at once. They take turns at the
 * site, each until its members have all begun.
 */
#include "teams.h"

/* After this long a fork goes ahead, and its members record no wait. */
#define TURN_LIMIT_NS 200000000
/* A team usually starts within this long; a fork that has waited longer sleeps between its tries. */
#define TURN_PAUSE_NS 20000

static COLD Site *add_site(Thread *thread, uint64_t id, uint64_t place)
{
    Recording *recording = &opy_core->recording;
    Saved saved = opy_save();
    opy_lock(&recording->lock);
    Site *site = opy_table_get(&recording->sites, id, place);
    if (!site && (site = opy_allocate(sizeof *site))) {
        *site = (Site){.id = id, .place = place};
        if (!opy_table_put(&recording->sites, id, place, site))
            site = NULL;
    }
    opy_unlock(&recording->lock);
    if (site)
        opy_table_put(&thread->sites, id, place, site);
    opy_restore(saved);
    return site;
}

Site *opy_site_of(Thread *thread, uint64_t id, int enclosing_levels)
{
    uint64_t place = 0;
    for (int level = 1; level <= enclosing_levels; level++) {
        int number = omp_get_ancestor_thread_num(level);
        place = opy_hash(place, &number, sizeof number);
    }
    Site *site = thread->last_site;
    if (site && site->id == id && site->place == place)
        return site;
    site = opy_table_get(&thread->sites, id, place);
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
    opy_lock(&site->turn);
    Team *holder = site->team;
    bool free = !holder || holder == team || !still_gathering(holder, site);
    if (free) {
        STORE(team->site, site);
        if (holder != team)
            STORE(site->team, team);
    }
    opy_unlock(&site->turn);
    return free;
}

static COLD void wait_for_turn(Site *site, Team *team)
{
    Saved saved = opy_save();
    uint64_t start = opy_monotonic_ns();
    while (!try_turn(site, team)) {
        uint64_t waited = opy_monotonic_ns() - start;
        if (LOAD(site->intruders) || waited > TURN_LIMIT_NS) {
            STORE(site->was_intruded, true);
            __atomic_add_fetch(&site->intruders, 1, __ATOMIC_SEQ_CST);
            team->intruding = true;
            STORE(team->site, site);
            break;
        }
        if (waited > TURN_PAUSE_NS)
            nanosleep(&(struct timespec){.tv_nsec = TURN_PAUSE_NS}, NULL);
    }
    opy_restore(saved);
}

void opy_take_turn(Site *site, Team *team)
{
    if (UNLIKELY(!try_turn(site, team)))
        wait_for_turn(site, team);
}
