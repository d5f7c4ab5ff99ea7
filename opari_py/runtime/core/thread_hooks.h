/* Calling adapters when a thread starts and ends. */
#pragma once

#include "state.h"

/* In a new state, and in a forked child. */
HIDDEN void opy_reset_hooks_lock(Core *core);
/* Calls the start hooks of every copy. */
HIDDEN void opy_announce_thread(void);
/* Calls this copy's end hooks. */
HIDDEN void opy_call_end_hooks(void);

/* Held while a thread is inside the loader on our behalf, and across a fork. */
HIDDEN void opy_hold_loader(void);
HIDDEN void opy_release_loader(void);
struct dl_phdr_info;
HIDDEN bool opy_has_runtime(const struct dl_phdr_info *module);
