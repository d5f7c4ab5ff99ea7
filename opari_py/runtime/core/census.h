/* The wrapper's lists of the directives that it measured and left out. It puts them in each object as ELF notes. */
#pragma once

#include "state.h"

/* When a copy of the runtime is loaded. */
HIDDEN void opy_collect_census(void);
/* Wants the recording's lock. */
HIDDEN void opy_store_census(void);
/* At the end: whether the process should leave a profile that says why it met no probe. */
HIDDEN bool opy_owes_census(void);
