/* The cells of the profile's file. */
#pragma once

#include "state.h"

HIDDEN void opy_lose(uint32_t what);
HIDDEN void opy_warn_unwritable(int error);
/* These want the recording's lock. */
HIDDEN bool opy_open_store(void);
HIDDEN void *opy_take_cells(uint32_t count, uint32_t *index);
HIDDEN uint32_t opy_store_text(uint32_t tag, uint64_t id, const char *text, size_t length);
HIDDEN void opy_write_unmapped(void);
