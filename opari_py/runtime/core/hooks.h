/* Sees a team through the calls that compiled code makes to its OpenMP library, so that no directive need be split.
 *
 * A hook stands in for each entry point that forks a team, waits in one, or hands out iterations or tasks. The files
 * gnu_*.c and llvm_*.c have them, imports.c puts them in place, and hooks.c and library_calls.c record what they see.
 */
#pragma once

#include "../symbols/loaded_module.h"
#include "teams.h"
#include "threads.h"

/* `real` is where the library's own function is kept. A table ends with a null name. */
typedef struct {
    const char *name;
    AnyEntry hook;
    void *real;
} Hook;

/* They lie together, so that unprobed.c can tell a hook by its address. */
#define HOOKS_SECTION ".text.opari_py_hooks"

/* A static link has no table of imports, so there the linker's --wrap leads to the hooks: see static_link/. */
#ifdef OPARI_PY_WRAPPED
#define REAL(name) __real_##name
#define HOOK(result, name, parameters)                                                                                 \
    result __real_##name parameters;                                                                                   \
    __attribute__((visibility("hidden"))) result __wrap_##name parameters
#else
#define REAL(name) real_##name
#define HOOK(result, name, parameters)                                                                                 \
    static result(*real_##name) parameters;                                                                            \
    __attribute__((section(HOOKS_SECTION))) static result hook_##name parameters
#define HOOK_ROW(name) {#name, (AnyEntry)hook_##name, &real_##name}
#endif

/* The tables. `find` looks a function up; null if the library lacks what the hooks need. */
HIDDEN const Hook *opy_gnu_hooks(void);
HIDDEN const Hook *opy_gnu_loop_hooks(void);
HIDDEN const Hook *opy_gnu_task_hooks(void);
HIDDEN const Hook *opy_llvm_hooks(AnyEntry (*find)(const char *name));
HIDDEN const Hook *opy_llvm_loop_hooks(void);
HIDDEN const Hook *opy_llvm_task_hooks(void);
HIDDEN const Hook *opy_jump_hooks(void);
HIDDEN const Hook *opy_lock_hooks(void);

/* For the team that the calling thread is about to start; empty if no probe has announced one.
 * Inline, since reading it back from memory would wait for the stores of the fork's probe to reach the other cores. */
HOT Ticket ticket_for_fork(void)
{
    Thread *thread = opy_local.thread;
    Team *team = thread && !thread->busy ? thread->team : NULL;
    if (!team || !team->by_openmp)
        return NO_TICKET;
    if (LIKELY(!team->begun))
        return (Ticket){team, team->id, team->is_combined};
    /* A team has ended since the probe: code without probes has forked it, in one of the directive's expressions. */
    if (team->is_combined && thread->top->id == team->id && thread->top->waiting && omp_get_level() == team->level)
        team->was_mistaken = true;
    return NO_TICKET;
}

/* hooks.c */
HIDDEN void opy_note_body(const Team *team, uintptr_t body);
HIDDEN Ticket opy_begin_serving(Ticket ticket);
HIDDEN void opy_end_serving(Ticket outer);
HIDDEN uint64_t opy_begin_library_wait(void);
HIDDEN Gap opy_begin_unprobed(void);
HIDDEN void opy_end_unprobed(const Gap *gap, TallyKind kind);

/* The body of a hook for a call that forks a team. It has a parameter `body`, and the call may use `ticket`. */
#define FORK_IN(...)                                                                                                   \
    do {                                                                                                               \
        Ticket ticket = ticket_for_fork();                                                                             \
        opy_note_body(ticket.team, (uintptr_t)body);                                                                   \
        Gap gap = ticket.id ? (Gap){0} : opy_begin_unprobed();                                                         \
        __VA_ARGS__;                                                                                                   \
        if (gap.counter)                                                                                               \
            opy_end_unprobed(&gap, TALLY_UNPROBED_TEAM);                                                               \
    } while (0)

/* The body of a hook for a call in which the thread waits for its team. */
#define WAIT_IN(call)                                                                                                  \
    do {                                                                                                               \
        uint64_t region = opy_begin_library_wait();                                                                    \
        Gap gap = region || !opy_local.ticket.id ? (Gap){0} : opy_begin_unprobed();                                    \
        call;                                                                                                          \
        if (region)                                                                                                    \
            opari_py_work(region);                                                                                     \
        if (gap.counter)                                                                                               \
            opy_end_unprobed(&gap, TALLY_UNPROBED_BARRIER);                                                            \
    } while (0)
