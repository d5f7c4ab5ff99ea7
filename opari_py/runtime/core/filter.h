/* The fields of a descriptor, and the rules that exclude regions by them. */
#pragma once

#include "state.h"

enum { FIELD_GROUP, FIELD_CONSTRUCT, FIELD_NAME, FIELD_FUNCTION, FIELD_FILE, FIELD_LINE, FIELD_FLAGS = 7 };

HIDDEN size_t opy_field(Text descriptor, int number, char *buffer, size_t capacity);
HIDDEN void opy_read_filter(void);
/* It wants the recording's lock. */
HIDDEN bool opy_excluded(uint64_t id, Text descriptor, bool otherwise);
