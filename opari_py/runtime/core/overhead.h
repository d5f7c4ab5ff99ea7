/* The measured cost of a visit. */
#pragma once

#include "state.h"

HIDDEN uint64_t opy_visit_cost(Thread *thread);
