/* Tells the constructs that have probes from those that an adapter may measure, so that none is counted twice. */
#pragma once

#include "state.h"

/* How the name of the state's landmark begins, in every release. */
#define LANDMARK_PREFIX "opari-py-state-"

/* One more each time that addresses may have come to mean other code. */
HIDDEN extern unsigned opy_address_era;

HIDDEN void opy_note_own_module(uintptr_t from, uintptr_t to);
HIDDEN bool opy_is_in_adapters_team(void);
HIDDEN void opy_take_back_task(Thread *thread);
