/* Adding amounts and counter readings to a thread's nodes. */
#pragma once

#include "state.h"

HIDDEN void opy_add_amount(Thread *thread, uint32_t node, const char *metric, int32_t key, uint64_t amount);
HIDDEN void opy_take_readings(Thread *thread, const Frame *opened, const Frame *closed);
HIDDEN void opy_settle_all(Thread *thread);
