/* The probes of probes.c with a descriptor of known length, as Fortran passes it. */
#pragma once

#include "state.h"

HIDDEN void opy_enter(uint64_t id, const char *descriptor, size_t length);
HIDDEN void opy_enter_waiting(uint64_t id, const char *descriptor, size_t length);
HIDDEN void opy_count(uint64_t id, Text descriptor);
