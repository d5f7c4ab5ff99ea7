/* The process's call paths. All of these want the recording's lock. */
#pragma once

#include "state.h"

HIDDEN void opy_configure_paths(void);
/* Gives a new region its classes, and its share of the paths that a process keeps. */
HIDDEN void opy_admit_region(Region *region, uint64_t id, Text descriptor);
/* Every thread gets the same answer, also for a path that is folded. Null if there is no memory. */
HIDDEN const Path *opy_path_of(uint32_t parent_cell, const Region *region);
