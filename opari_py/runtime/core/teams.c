/* Parallel regions, measured without adding a barrier.
 *
 * A member waits from its arrival until the join, which only the forking thread sees. That thread leaves the time in
 * each member's seat, and the member closes its visit at its next probe; if there is none, the reader does.
 *
 * Probes pass literals only, so a member finds its team at a site: the region and the thread numbers of the enclosing
 * teams. That is unique unless threads of the program's own fork the same region at once. They take turns at the
 * site, each until its members have all begun.
 */
#include "frames.h"

/* After this long a fork goes ahead, and its members record no wait. */
#define TURN_LIMIT_NS 200000000
#define TURN_PAUSE_NS 20000
#define SIZE_UNKNOWN 0

/* Null in a program built without OpenMP. */
#pragma GCC visibility push(default)
extern int omp_get_level(void) __attribute__((weak));
extern int omp_get_active_level(void) __attribute__((weak));
extern int omp_get_max_active_levels(void) __attribute__((weak));
extern int omp_get_ancestor_thread_num(int level) __attribute__((weak));
extern int omp_get_thread_num(void) __attribute__((weak));
extern int omp_get_num_threads(void) __attribute__((weak));
#pragma GCC visibility pop

typedef struct Site {
    uint64_t id, place;
    Team *team;
    int intruders; /* teams that did not get their turn, and have not joined */
    _Alignas(CELL_SIZE) int turn;
} Site;

/* A thread has one for each depth at which it forks, and uses it round after round. */
struct opari_py_team {
    /* What members read. */
    uint64_t round, forked_at;
    uint32_t number, parent_path;
    bool measured, outermost_of_main;
    unsigned generation;
    Seat *seats;
    /* Apart, so that the forking thread keeps this line to itself. */
    _Alignas(CELL_SIZE) uint64_t id;
    Site *site; /* from the fork to the join */
    int size, level;
    bool begun, intruding;
    size_t depth; /* of the stack before the fork */
    Team *outer, *inner;
};

static bool have_openmp(void)
{
    return omp_get_level && omp_get_ancestor_thread_num && omp_get_thread_num && omp_get_num_threads;
}

static bool next_team_is_alone(int level)
{
    return level && omp_get_active_level && omp_get_max_active_levels &&
           omp_get_active_level() >= omp_get_max_active_levels();
}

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

static Site *site_of(Thread *thread, uint64_t id, int enclosing_levels)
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
    uint64_t deadline = opy_monotonic_ns() + TURN_LIMIT_NS;
    while (!try_turn(site, team)) {
        if (LOAD(site->intruders) || opy_monotonic_ns() > deadline) {
            __atomic_add_fetch(&site->intruders, 1, __ATOMIC_SEQ_CST);
            team->intruding = true;
            STORE(team->site, site);
            break;
        }
        nanosleep(&(struct timespec){.tv_nsec = TURN_PAUSE_NS}, NULL);
    }
    opy_restore(saved);
}

static Team *next_team(Thread *thread)
{
    Team **link = thread->team ? &thread->team->inner : &thread->outermost_team;
    if (UNLIKELY(!*link)) {
        if (!(*link = opy_allocate(sizeof **link)))
            return NULL;
        (*link)->outer = thread->team;
        (*link)->number = __atomic_add_fetch(&opy_core->recording.teams, 1, __ATOMIC_RELAXED);
        (*link)->generation = opy_core->generation;
        (*link)->outermost_of_main = !thread->team && thread->cell->member == 0;
    }
    return thread->team = *link;
}

static Team *fork_team(uint64_t id, Text descriptor, bool by_openmp)
{
    Thread *thread = claim_caller();
    if (UNLIKELY(!thread))
        return NULL;
    Team *team = next_team(thread);
    if (LIKELY(team)) {
        team->id = id;
        team->begun = team->intruding = false;
        team->depth = (size_t)(thread->top - thread->frames);
        team->level = by_openmp ? omp_get_level() : 0;
        STORE(team->size, SIZE_UNKNOWN);
        STORE(team->round, team->round + 1);
        Site *site = by_openmp && !next_team_is_alone(team->level) ? site_of(thread, id, team->level) : NULL;
        if (site && UNLIKELY(!try_turn(site, team)))
            wait_for_turn(site, team);
        team->parent_path = thread->top->path;
        const Frame *frame = open_region(thread, id, descriptor, FRAME_FORKER, false, true);
        team->forked_at = frame ? frame->start : 0;
        STORE(team->measured, frame != NULL);
    }
    release(thread);
    return team;
}

static COLD Seat *add_seat(Thread *thread, Team *team)
{
    Seat *seat = opy_allocate(sizeof *seat);
    if (!seat || !(seat->cell = opy_thread_cell(thread, &seat->index)) ||
        !opy_table_put(&thread->seats, (uintptr_t)team, 0, seat))
        return NULL;
    seat->team = team;
    STORE(seat->cell->tag, TAG_SEAT);
    seat->next = LOAD(team->seats);
    while (!__atomic_compare_exchange_n(&team->seats, &seat->next, seat, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return seat;
}

static Seat *seat_in(Thread *thread, Team *team)
{
    Seat *seat = thread->last_seat;
    if (LIKELY(seat && seat->team == team))
        return seat;
    seat = opy_table_get(&thread->seats, (uintptr_t)team, 0);
    return thread->last_seat = seat ? seat : add_seat(thread, team);
}

/* Closes this thread's visit to another's team: at the join, or now if the thread was called away before that. */
void opy_leave_team(Thread *thread)
{
    uint64_t end = team_has_joined(thread->seat) ? thread->seat->joined_at : read_clock();
    const Frame *member = thread->top;
    while (member->kind != FRAME_MEMBER)
        member--;
    /* Counters cannot be read in the past: the member's end at its arrival, or with the last task that it ran. */
    bool sampling = thread->sampling;
    thread->sampling = false;
    opy_unwind(thread, member - 1, end);
    thread->sampling = sampling;
    thread->seat = NULL;
    thread->cell->seat = 0;
}

static void trace_team(Thread *thread, const Team *team, int member, int size)
{
    opari_py_event event = {.kind = EVENT_TEAM, .subject = (uint32_t)member, .peer = (int32_t)team->number,
                            .detail = (uint16_t)(size > UINT16_MAX ? SIZE_UNKNOWN : size), .token = LOAD(team->round)};
    opy_trace_event(thread, &event, thread->cell->last);
}

static void begin_member(Thread *thread, Team *team, uint64_t id, int member, int size)
{
    if (thread->seat)
        opy_leave_team(thread);
    Seat *seat = team ? seat_in(thread, team) : NULL;
    if (UNLIKELY(!seat)) {
        const Frame *frame = open_region(thread, id, NO_TEXT, FRAME_MEMBER, false, true);
        if (frame)
            frame->node->flags |= NODE_WAIT_UNKNOWN;
        return;
    }
    /* Read before the seat is taken: from then on the record may serve the next round. */
    bool measured = LOAD(team->measured);
    uint32_t parent_path = team->parent_path;
    uint64_t forked_at = team->forked_at;
    STORE(seat->cell->round, LOAD(team->round));
    if (UNLIKELY(thread->cell->member < 0) && team->outermost_of_main)
        thread->cell->member = member;
    Slot *slot = measured ? slot_of(thread, id, NO_TEXT) : NULL;
    NodeCell *node = slot ? node_of(thread, slot, parent_path) : NULL;
    const Frame *frame = node ? open_frame(thread, id, node, FRAME_MEMBER, false, true) : NULL;
    if (frame) {
        node->startup += frame->start > forked_at ? frame->start - forked_at : 0;
        thread->seat = seat->cell;
        thread->cell->seat = seat->index;
        if (thread->buffer)
            trace_team(thread, team, member, size);
    }
}

static void begin_forker(Thread *thread, int size)
{
    Team *team = thread->team;
    team->begun = true;
    STORE(team->size, size);
    if (!team->measured || thread->top->kind != FRAME_FORKER)
        return;
    uint64_t before = thread->cell->last;
    thread->top->node->forking += charge(thread, read_clock()) - before;
    if (thread->buffer)
        trace_team(thread, team, 0, size);
}

static bool has_just_forked(const Thread *thread, uint64_t id)
{
    return thread && thread->team && thread->team->id == id && !thread->team->begun;
}

void opy_fork(uint64_t id, Text descriptor)
{
    fork_team(id, descriptor, have_openmp());
}

void opari_py_fork(uint64_t id, const char *descriptor)
{
    opy_fork(id, C_TEXT(descriptor));
}

void opari_py_begin(uint64_t id)
{
    Thread *thread = opy_thread;
    if (has_just_forked(thread, id) && claim(thread)) {
        bool forked = have_openmp() && omp_get_level() > thread->team->level;
        begin_forker(thread, forked ? omp_get_num_threads() : 1);
        release(thread);
        return;
    }
    int member = have_openmp() ? omp_get_thread_num() : -1;
    if (!member)
        return; /* its fork was not recorded */
    int level = have_openmp() ? omp_get_level() : 0;
    if (!thread)
        thread = opy_adopt_thread(level == 1 ? member : -1);
    if (!claim(thread))
        return;
    if (thread->seat)
        __builtin_prefetch(thread->seat, 1);
    Site *site = level ? site_of(thread, id, level - 1) : NULL;
    Team *team = site && !LOAD(site->intruders) ? LOAD(site->team) : NULL;
    begin_member(thread, team, id, member, team && thread->buffer ? omp_get_num_threads() : SIZE_UNKNOWN);
    release(thread);
}

opari_py_team *opari_py_team_fork(uint64_t id, const char *descriptor)
{
    return fork_team(id, C_TEXT(descriptor), false);
}

void opari_py_team_begin(opari_py_team *team, uint64_t id, int member, int size)
{
    if (!team || !opy_attach() || team->generation != opy_core->generation)
        return;
    Thread *thread = opy_thread ? opy_thread : opy_adopt_thread(team->outermost_of_main ? member : -1);
    if (!claim(thread))
        return;
    if (thread->team == team)
        begin_forker(thread, size);
    else
        begin_member(thread, team, id, member, size);
    release(thread);
}

void opari_py_arrive(uint64_t id)
{
    Thread *thread = claim_caller();
    if (UNLIKELY(!thread))
        return;
    if (surface(thread, id, TEAM_KINDS)) {
        if (UNLIKELY(thread->top->kind == FRAME_MEMBER && !thread->seat))
            close_frame(thread, read_clock()); /* no join will reach it */
        else
            set_waiting(thread, true, read_clock());
        if (UNLIKELY(thread->sampling))
            opy_sample(thread, NULL, NULL);
    }
    release(thread);
}

static void end_round(Thread *thread, Team *team, uint64_t now)
{
    for (Seat *seat = LOAD(team->seats); seat; seat = seat->next) {
        if (LOAD(seat->cell->round) == team->round) {
            seat->cell->joined_at = now;
            STORE(seat->cell->joined_round, team->round);
        }
    }
    if (UNLIKELY(team->intruding))
        __atomic_sub_fetch(&team->site->intruders, 1, __ATOMIC_SEQ_CST);
    STORE(team->site, NULL);
    if (team->measured)
        opy_unwind(thread, thread->frames + team->depth, now);
    thread->team = team->outer;
}

void opari_py_join(uint64_t id)
{
    Thread *thread = claim_caller();
    if (UNLIKELY(!thread))
        return;
    Team *team = thread->team;
    while (team && team->id != id)
        team = team->outer;
    if (LIKELY(team)) {
        uint64_t now = read_clock();
        /* An exception in a clause's expression leaves an inner fork without its join. */
        while (thread->team != team->outer)
            end_round(thread, thread->team, now);
    }
    release(thread);
}
