/* What the hook of GOMP_task does while tasks are logged. */
#pragma once

#include "state.h"

/* The first five arguments of GOMP_task. */
typedef struct {
    void (*body)(void *data);
    void *data;
    void (*copy)(void *to, void *from);
    long size, alignment;
} GnuTaskData;

typedef struct {
    void (*body)(void *data);
    void (*copy)(void *to, void *from);
    void *data;
    uint64_t token;
    long offset; /* of the task's own data */
} GnuLabel;

typedef union {
    GnuLabel label;
    _Alignas(16) char bytes[256];
} GnuRoom;

/* Logs the task, and changes `task` so that its run is logged too. `room` must last until the library has it. */
HIDDEN void opy_label_gnu_task(GnuTaskData *task, GnuRoom *room, bool may_defer, unsigned flags, void **depend);
