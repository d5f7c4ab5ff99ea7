/* The counters that OPARI_PY_METRICS names. */
#pragma once

#include "state.h"

HIDDEN void opy_configure_metrics(void);
HIDDEN void opy_open_counters(Thread *thread);
HIDDEN void opy_close_counters(Thread *thread);
HIDDEN bool opy_read_counters(Thread *thread);
