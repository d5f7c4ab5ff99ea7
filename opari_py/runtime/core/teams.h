/* What teams.c and sites.c share. */
#ifndef OPARI_PY_TEAMS_H
#define OPARI_PY_TEAMS_H

#include "core.h"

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
    bool was_intruded;
    _Alignas(CELL_SIZE) int turn;
} Site;

/* A thread has one for each depth at which it forks, and uses it round after round. */
struct opari_py_team {
    /* What members read, and what changes only with them. */
    TeamCell *cells[2];
    uint32_t indices[2];
    bool outermost_of_main, has_newcomer;
    unsigned generation;
    Seat *seats;
    /* Apart, so that the forking thread keeps this line to itself. */
    _Alignas(CELL_SIZE) uint64_t id, round;
    Site *site; /* from the fork to the join */
    int size, last_size, level;
    bool by_openmp, is_combined, begun, measured, intruding, was_mistaken;
    size_t depth; /* of the stack before the fork */
    Team *outer, *inner;
};

#pragma GCC visibility push(hidden)
Site *opy_site_of(Thread *thread, uint64_t id, int enclosing_levels);
void opy_take_turn(Site *site, Team *team);
#pragma GCC visibility pop

#endif
