/* Constructs without probes, seen through the calls that GCC's code makes to its OpenMP library: `run --libraries`.
 *
 * Each begun construct leaves a mark, as under OMPT, since the call that ends it does not say which one it is.
 */
#pragma once

#include "../ompt_host/host.h"
#include "entries.h"

typedef void (*Outlined)(void *data);

/* The compiler's function for the block of a team or a task has the directive's line. A return address is looked up
 * one byte back, and so must this be. */
#define PLACE_OF(body) ((const char *)(uintptr_t)(body) + 1)

/* A descriptor's flags. The reader is told that the line table may give the call a neighbour's line. */
#define BY_CALL(flags) "by-call," flags

#pragma GCC visibility push(hidden)

/* constructs.c */
typedef struct {
    void *reductions; /* GOMP_parallel_reductions reads the first word of the data that it is given */
    Outlined body;
    void *data;
    const Target *library;
    opari_py_team *team; /* null if it is not measured here */
    uint64_t id;
} Launch;
void opl_fork(Launch *launch, const char *construct, const char *flags);
void opl_serve(void *launch);
void opl_join(const Launch *launch);
const void *opl_place(const void *return_address);
uint64_t opl_begin(MarkKind kind, const void *place, const char *construct, const char *flags, bool waiting);
void opl_begin_last_wait(MarkKind kind);
void opl_end(MarkKind kind);

/* stand_ins.c */
Outlined opl_stand_in(Outlined body, bool is_of_loop);
uint64_t opl_task_region(Outlined body, bool is_of_loop);

#pragma GCC visibility pop
