/* Parallel regions, measured without adding a barrier.
 *
 * A member waits from its arrival until the join, which only the forking thread sees. That thread leaves the time in
 * the team's cell, and the member closes its visit at its next probe; if there is none, the reader does. While the
 * same threads meet again and again, that cell is all that passes between them. A member finds it through the ticket
 * that a hook hands it (hooks.h), or else at a site (sites.c).
 */
#include "frames.h"
#include "sites.h"

static bool have_openmp(void)
{
    return omp_get_level && omp_get_ancestor_thread_num && omp_get_thread_num && omp_get_num_threads;
}

static bool next_team_is_alone(int level)
{
    return level && omp_get_active_level && omp_get_max_active_levels &&
           omp_get_active_level() >= omp_get_max_active_levels();
}

static COLD Team *add_team(Thread *thread)
{
    Team *team = opari_py_allocate(sizeof *team);
    for (int i = 0; i < 2; i++) {
        if (!team || !(team->cells[i] = opy_thread_cell(thread, &team->indices[i])))
            return NULL;
        STORE(team->cells[i]->tag, TAG_TEAM);
    }
    team->outer = thread->team;
    team->generation = opy_core->generation;
    team->outermost_of_main = !thread->team && thread->cell->member == 0;
    return team;
}

static Team *next_team(Thread *thread)
{
    Team **link = thread->team ? &thread->team->inner : &thread->outermost_team;
    if (UNLIKELY(!*link) && !(*link = add_team(thread)))
        return NULL;
    return thread->team = *link;
}

static Team *fork_team(uint64_t id, Text descriptor, bool by_openmp, bool is_combined, const Call *call)
{
    Thread *thread = claim_caller();
    if (UNLIKELY(!thread))
        return NULL;
    Team *team = next_team(thread);
    if (LIKELY(team)) {
        team->id = id;
        team->by_openmp = by_openmp;
        team->is_combined = is_combined;
        team->begun = team->intruding = team->was_mistaken = false;
        team->depth = (size_t)(thread->top - thread->frames);
        team->level = by_openmp ? omp_get_level() : 0;
        STORE(team->size, SIZE_UNKNOWN);
        STORE(team->round, team->round + 1);
        bool needs_site = by_openmp && !is_combined && !next_team_is_alone(team->level);
        Site *site = needs_site ? opy_site_of(thread, id, team->level) : NULL;
        if (site)
            opy_take_turn(site, team);
        TeamCell *cell = team->cells[team->round % 2];
        STORE(cell->parent_path, thread->top->path);
        uint32_t caller = opy_note_call(thread, id, descriptor, call);
        team->call_site = thread->callers.latest;
        const Frame *frame = open_region(thread, id, descriptor, FRAME_FORKER, false, true);
        team->measured = frame != NULL;
        if (UNLIKELY(!frame))
            team->gap = opy_open_gap(thread);
        STORE(cell->caller, caller);
        STORE(cell->forked_at, frame ? frame->start : 0);
        STORE(cell->round, team->round);
    }
    release(thread);
    return team;
}

static COLD Seat *add_seat(Thread *thread, Team *team)
{
    Seat *seat = opari_py_allocate(sizeof *seat);
    if (!seat || !(seat->cell = opy_thread_cell(thread, &seat->index)) ||
        !opari_py_table_put(&thread->seats, (uintptr_t)team, 0, seat))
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
    seat = opari_py_table_get(&thread->seats, (uintptr_t)team, 0);
    return thread->last_seat = seat ? seat : add_seat(thread, team);
}

/* The team's time is read first: a later join fills the seat before it overwrites that. */
uint64_t opy_join_time(const Seat *seat)
{
    uint64_t latest = LOAD(seat->team_cell->joined_at);
    return LOAD(seat->cell->joined_round) == seat->cell->round ? LOAD(seat->cell->joined_at) : latest;
}

/* Closes this thread's visit to another's team: at the join, or now if the thread was called away before that. */
void opy_leave_team(Thread *thread)
{
    uint64_t end = team_has_joined(thread->seat) ? opy_join_time(thread->seat) : read_clock();
    const Frame *member = thread->top;
    while (member->kind != FRAME_MEMBER)
        member--;
    /* Counters cannot be read in the past: the member's end at its arrival, or with the last task that it ran. */
    bool reads_counters = thread->reads_counters;
    thread->reads_counters = false;
    /* If measuring has been off, that was most likely after the join. */
    if (UNLIKELY(!has_been_on(thread)))
        thread->cell->off_seen = ticks_off(LOAD(opy_core->off_word), read_clock());
    opy_unwind(thread, member - 1, end);
    thread->reads_counters = reads_counters;
    thread->seat = NULL;
    thread->cell->seat = 0;
}

static void trace_team(Thread *thread, const Team *team, uint64_t round, int member, int size)
{
    opari_py_event event = {.kind = EVENT_TEAM, .subject = (uint32_t)member, .peer = (int32_t)team->indices[0],
                            .detail = (uint16_t)(size > UINT16_MAX ? SIZE_UNKNOWN : size), .token = round};
    opy_trace_event(thread, &event, thread->cell->last);
}

/* A thread that has missed a round finds a time in its seat. Otherwise this round is the one after its last. */
static uint64_t current_round(Team *team, const Seat *seat)
{
    uint64_t last = seat->cell->round;
    if (LIKELY(LOAD(seat->cell->joined_round) != last && LOAD(team->cells[(last + 1) % 2]->round) == last + 1))
        return last + 1;
    STORE(team->has_newcomer, true);
    return LOAD(team->round);
}

static void begin_member(Thread *thread, Team *team, uint64_t id, int member, int size)
{
    if (thread->seat)
        opy_leave_team(thread);
    /* It may have served another team after this one's fork, and that time was no start-up. */
    uint64_t free_since = thread->last_seat ? thread->cell->last : 0;
    Seat *seat = team ? seat_in(thread, team) : NULL;
    if (UNLIKELY(!seat)) {
        opy_note_call(thread, id, NO_TEXT, &NO_CALL);
        const Frame *frame = open_region(thread, id, NO_TEXT, FRAME_MEMBER, false, true);
        if (frame)
            frame->node->flags |= NODE_WAIT_UNKNOWN;
        return;
    }
    uint64_t round = current_round(team, seat);
    uint64_t forked_at = LOAD(team->cells[round % 2]->forked_at);
    uint32_t parent_path = LOAD(team->cells[round % 2]->parent_path);
    seat->team_cell = team->cells[(round + 1) % 2];
    seat->cell->team = team->indices[(round + 1) % 2];
    STORE(seat->cell->round, round);
    if (UNLIKELY(thread->cell->member < 0) && team->outermost_of_main)
        thread->cell->member = member;
    Slot *slot = forked_at ? slot_of(thread, id, NO_TEXT) : NULL;
    NodeCell *node = slot ? node_of(thread, slot, parent_path) : NULL;
    if (node)
        opy_book_to(thread, node, LOAD(team->cells[round % 2]->caller));
    const Frame *frame = node ? open_frame(thread, id, node, FRAME_MEMBER, false, true) : NULL;
    if (frame) {
        uint64_t called_at = forked_at > free_since ? forked_at : free_since;
        node->startup += frame->start > called_at ? frame->start - called_at : 0;
        thread->seat = seat;
        thread->cell->seat = seat->index;
        if (thread->buffer)
            trace_team(thread, team, round, member, size);
    }
}

/* Takes the line back from the members while they wake, when this thread has time to spare. */
static void prefetch_to_write(const TeamCell *cell)
{
#if defined(__x86_64__)
    __asm__("prefetchw %0" : : "m"(*cell));
#else
    __builtin_prefetch(cell, 1);
#endif
}

static void begin_forker(Thread *thread, int size)
{
    Team *team = thread->team;
    team->begun = true;
    STORE(team->size, size);
    prefetch_to_write(team->cells[(team->round + 1) % 2]);
    if (!team->measured || thread->top->kind != FRAME_FORKER)
        return;
    uint64_t before = thread->cell->last;
    thread->top->node->forking += charge(thread, read_clock()) - before;
    if (thread->buffer)
        trace_team(thread, team, team->round, 0, size);
}

static bool has_just_forked(const Thread *thread, uint64_t id)
{
    return thread && thread->team && thread->team->id == id && !thread->team->begun;
}

void opy_fork(uint64_t id, Text descriptor, bool is_combined, const Call *call)
{
    fork_team(id, descriptor, have_openmp(), is_combined, call);
    if (is_combined && !have_openmp())
        opari_py_begin(id);
}

void opari_py_fork(uint64_t id, const char *descriptor)
{
    opy_fork(id, C_TEXT(descriptor), false, &THIS_CALL);
}

void opari_py_fork_combined(uint64_t id, const char *descriptor)
{
    opy_fork(id, C_TEXT(descriptor), true, &THIS_CALL);
}

static Team *team_of_member(Thread *thread, uint64_t id)
{
    if (LIKELY(opy_local.ticket.id == id))
        return opy_local.ticket.team;
    int level = have_openmp() ? omp_get_level() : 0;
    Site *site = level ? opy_site_of(thread, id, level - 1) : NULL;
    return site && !LOAD(site->intruders) ? LOAD(site->team) : NULL;
}

void opari_py_begin(uint64_t id)
{
    Thread *thread = opy_local.thread;
    if (has_just_forked(thread, id) && claim(thread)) {
        bool forked = have_openmp() && omp_get_level() > thread->team->level;
        begin_forker(thread, forked ? omp_get_num_threads() : 1);
        release(thread);
        return;
    }
    if (thread && thread->seat)
        __builtin_prefetch(thread->seat->team_cell);
    int member = have_openmp() ? omp_get_thread_num() : -1;
    if (!member)
        return; /* its fork was not recorded */
    if (!thread)
        thread = opy_adopt_thread(member > 0 && omp_get_level() == 1 ? member : -1);
    if (!claim(thread))
        return;
    Team *team = team_of_member(thread, id);
    begin_member(thread, team, id, member, team && thread->buffer ? omp_get_num_threads() : SIZE_UNKNOWN);
    release(thread);
}

opari_py_team *opari_py_team_fork(uint64_t id, const char *descriptor)
{
    return fork_team(id, C_TEXT(descriptor), false, false, &NO_CALL);
}

void opari_py_team_begin(opari_py_team *team, uint64_t id, int member, int size)
{
    if (!team || !opari_py_attach() || team->generation != opy_core->generation)
        return;
    Thread *thread = opy_local.thread ? opy_local.thread : opy_adopt_thread(team->outermost_of_main ? member : -1);
    if (!claim(thread))
        return;
    if (thread->team == team)
        begin_forker(thread, size);
    else
        begin_member(thread, team, id, member, size);
    release(thread);
}

uint64_t opari_py_team_region(const opari_py_team *team)
{
    return team->id;
}

void opari_py_arrive(uint64_t id)
{
    Thread *thread = claim_caller_in(id);
    if (UNLIKELY(!thread))
        return;
    if (surface(thread, id, TEAM_KINDS)) {
        if (UNLIKELY(thread->top->kind == FRAME_MEMBER && !thread->seat))
            close_frame(thread, read_clock()); /* no join will reach it */
        else
            set_waiting(thread, true, read_clock());
        if (UNLIKELY(thread->notes_steps) && thread->loop && thread->top == thread->frames + thread->loop->depth &&
            thread->loop->depth)
            opy_end_loop_visit(thread);
        /* A range cannot be ended in the past, and a member may not probe again until long after the join. */
        if (UNLIKELY(thread->marks_ranges) && thread->top->kind == FRAME_MEMBER && thread->top->id == id)
            opy_end_range(thread->top);
        if (UNLIKELY(thread->reads_counters))
            opy_take_readings(thread, NULL, NULL);
    }
    release(thread);
}

/* Whoever took part in the round before, but not in this one, may not have seen its join yet. */
static COLD void keep_last_join(Team *team)
{
    const TeamCell *cell = team->cells[team->round % 2];
    STORE(team->has_newcomer, false);
    for (Seat *seat = LOAD(team->seats); seat; seat = seat->next) {
        if (LOAD(seat->cell->round) == cell->joined_round) {
            STORE(seat->cell->joined_at, cell->joined_at);
            STORE(seat->cell->joined_round, cell->joined_round);
        }
    }
}

static void end_round(Thread *thread, Team *team, uint64_t now)
{
    bool same_members = team->size == team->last_size && team->by_openmp && !LOAD(team->has_newcomer) &&
                        !(team->site && LOAD(team->site->was_intruded));
    if (UNLIKELY(!same_members))
        keep_last_join(team);
    team->last_size = team->size;
    TeamCell *next = team->cells[(team->round + 1) % 2];
    STORE(next->joined_at, now);
    STORE(next->joined_round, team->round);
    if (UNLIKELY(team->intruding))
        __atomic_sub_fetch(&team->site->intruders, 1, __ATOMIC_SEQ_CST);
    STORE(team->site, NULL);
    const Frame *forker = thread->frames + team->depth + 1;
    if (UNLIKELY(team->is_combined && (!team->begun || team->was_mistaken)) && team->measured && forker <= thread->top)
        forker->node->flags |= NODE_WAIT_UNKNOWN | NODE_TEAM_UNSEEN | (team->was_mistaken ? NODE_TEAM_MISTAKEN : 0);
    if (team->measured)
        opy_unwind(thread, thread->frames + team->depth, now);
    else if (team->size != 1)
        opy_close_gap(thread, &team->gap, TALLY_FILTERED_TEAM, team->size ? team->size - 1 : 0);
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
