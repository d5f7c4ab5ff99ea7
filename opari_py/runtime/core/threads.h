/* The record of each thread. */
#pragma once

#include "state.h"

/* The default TLS model: initial-exec would put all of a user's library's TLS in the static block, and could fail
 * its dlopen. In an executable the linker turns this into local-exec. */
HIDDEN extern __thread Local opy_local;
HIDDEN Thread *opy_adopt_thread(int member);
HIDDEN Thread *opy_add_courier(void);
HIDDEN bool opy_grow_frames(Thread *thread);
HIDDEN void opy_watch_threads(void);
HIDDEN void opy_unwatch_threads(void);
HIDDEN void opy_forget_thread(void);
