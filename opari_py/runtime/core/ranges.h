/* Regions as the ranges of a vendor's profiler, if OPARI_PY_RANGES asks for that. */
#pragma once

#include "state.h"

HIDDEN void opy_load_ranges(void);
HIDDEN bool opy_has_ranges(void);
/* What the profiler shows for a region; null without ranges. `line` stands in for the descriptor's, unless it is 0. */
HIDDEN const char *opy_range_name(Text descriptor, unsigned line);
HIDDEN void opy_begin_range(Thread *thread, Frame *frame);
HIDDEN void opy_end_range(Frame *frame);
