/* The counters that OPARI_PY_METRICS names. */
#pragma once

#include "state.h"

HIDDEN void opy_configure_metrics(void);
HIDDEN void opy_open_counters(Thread *thread);
HIDDEN void opy_close_counters(Thread *thread);
HIDDEN bool opy_read_counters(Thread *thread);

/* For the descriptor of any perf event. */
HIDDEN int opy_out_of_the_way(int descriptor);
HIDDEN void opy_close_event(int descriptor);
