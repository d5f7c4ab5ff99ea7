/* The measured cost of a visit. */
#pragma once

#include "state.h"

HIDDEN void opy_measure_probes(Thread *thread, Header *header);
