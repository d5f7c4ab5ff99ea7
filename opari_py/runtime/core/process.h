/* Finding, configuring and starting the process's state. */
#pragma once

#include "state.h"

HIDDEN extern Core *opy_core;
HIDDEN extern unsigned opy_copy;
HIDDEN bool opy_start(void);
/* Take and release a lock with signals blocked, and put errno back. */
HIDDEN opari_py_saved opy_lock(int *lock, sigset_t *earlier_mask);
HIDDEN void opy_unlock(int *lock, const sigset_t *earlier_mask, opari_py_saved saved);
/* The same for the recording's lock. */
HIDDEN opari_py_saved opy_lock_recording(void);
HIDDEN void opy_unlock_recording(opari_py_saved saved);
HIDDEN bool opy_setting(const char *name, uint64_t least, uint64_t most, const char *meaning, uint64_t *value);
