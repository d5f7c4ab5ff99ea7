/* Finding, configuring and starting the process's state. */
#pragma once

#include "state.h"

HIDDEN extern Core *opy_core;
HIDDEN extern unsigned opy_copy;
HIDDEN bool opy_start(void);
HIDDEN bool opy_setting(const char *name, uint64_t least, uint64_t most, const char *meaning, uint64_t *value);
