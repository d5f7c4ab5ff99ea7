/* Where a member without a ticket finds its team. */
#pragma once

#include "teams.h"

typedef struct Site {
    uint64_t id, place;
    Team *team;
    int intruders; /* teams that did not get their turn, and have not joined */
    bool was_intruded;
    _Alignas(CELL_SIZE) int turn;
} Site;

HIDDEN Site *opy_site_of(Thread *thread, uint64_t id, int enclosing_levels);
HIDDEN void opy_take_turn(Site *site, Team *team);
