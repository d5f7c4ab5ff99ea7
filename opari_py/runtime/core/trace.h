/* The trace file, and each thread's buffer in it. */
#pragma once

#include "state.h"

HIDDEN void opy_configure_trace(void);
HIDDEN void opy_open_trace(void);
HIDDEN void opy_start_tracing(Thread *thread);
HIDDEN void opy_flush(Thread *thread);
HIDDEN void opy_make_room(Thread *thread);
HIDDEN void opy_trace_event(Thread *thread, const opari_py_event *event, uint64_t time);
HIDDEN void opy_write_buffers(void);

/* packing.c. The block lies in `room`. */
HIDDEN size_t opy_packing_room(uint32_t records);
HIDDEN Block *opy_pack(const Chunk *buffer, void *room);
