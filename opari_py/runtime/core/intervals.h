/* Each region's figures over time, in a fixed number of intervals that grow with the run. */
#pragma once

#include "state.h"

HIDDEN void opy_start_intervals(Header *header);
/* Has a new node's figures follow into its region's intervals. */
HIDDEN void opy_follow_node(Thread *thread, const uint64_t *work, const NodeCell *node, uint32_t region);
/* Ahead of a charge that would pass `thread->interval_end`. */
HIDDEN void opy_pass_intervals(Thread *thread, uint64_t now);
/* At the process's end. It wants the recording's lock. */
HIDDEN void opy_close_intervals(void);
