/* A team, from its fork to its join. */
#pragma once

#include "callers.h"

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
    struct Site *site; /* from the fork to the join */
    int size, last_size, level;
    bool by_openmp, is_combined, begun, measured, intruding, was_mistaken;
    size_t depth; /* of the stack before the fork */
    Gap gap;      /* of a round that is not measured */
    CallSite *call_site;
    Team *outer, *inner;
};

HIDDEN void opy_fork(uint64_t id, Text descriptor, bool is_combined, const Call *call);
HIDDEN void opy_leave_team(Thread *thread);
HIDDEN uint64_t opy_join_time(const Seat *seat);
