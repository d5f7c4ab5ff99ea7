/* What a thread makes on its first visit to a region or a call path. */
#pragma once

#include "state.h"

HIDDEN Slot *opy_add_slot(Thread *thread, uint64_t id, Text descriptor);
HIDDEN NodeCell *opy_find_node(Thread *thread, Slot *slot, uint32_t parent_path);
HIDDEN NodeCell *opy_node_at(Thread *thread, uint32_t path_cell);
HIDDEN void *opy_thread_cell(Thread *thread, uint32_t *index);
