/* What the system says of each thread: its CPU time, its cores, and how long it lacked one. */
#pragma once

#include "state.h"

/* These two run on the thread itself, without the recording's lock. */
HIDDEN void opy_begin_usage(Thread *thread);
HIDDEN void opy_end_usage(Thread *thread);
/* Of the process and all its living threads. It wants the recording's lock, and may be repeated. */
HIDDEN void opy_take_all_usage(void);
