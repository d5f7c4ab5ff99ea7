/* How to get from a frame to its caller's, as a module's .eh_frame says. */
#pragma once

#include "state.h"

/* The frame's base is what DWARF calls the canonical frame address: the caller's stack pointer. */
typedef enum { FROM_NOWHERE, FROM_SAME, FROM_BASE, FROM_STACK_POINTER, FROM_FRAME_POINTER } Anchor;

/* A value is the anchor's plus the offset, or what is stored there. */
typedef struct {
    Anchor anchor;
    bool is_stored;
    int64_t offset;
} Whence;

/* A return address from nowhere marks the outermost frame, and a base from nowhere one that cannot be unwound. */
typedef struct {
    Whence base, frame_pointer, return_address;
    uintptr_t function_start, function_end; /* both 0 if there is no rule */
} FrameRule;

/* `index` is the module's .eh_frame_hdr, as it is loaded. */
HIDDEN FrameRule opy_frame_rule(const uint8_t *index, uintptr_t address);
