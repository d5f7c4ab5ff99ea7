/* Live files on a node's own storage, and the one file that the node leaves in the run folder. */
#pragma once

#include "state.h"

/* These want the recording's lock. The first returns false if the profile is to lie in the run folder. */
HIDDEN bool opy_create_on_node(char *path, size_t capacity, const char *host);
HIDDEN void opy_leave_node(void);
HIDDEN void opy_return_to_node(void);
/* After the files have moved to the place that the recording names now, or have stayed in `earlier`. */
HIDDEN void opy_settle_on_node(NodePlace *earlier, bool has_moved);
