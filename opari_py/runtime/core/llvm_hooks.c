/* Hooks for the teams and barriers of LLVM's and Intel's OpenMP library, as its kmp.h declares them. */
#include "hooks.h"
#include "library_calls.h"

#include <stdarg.h>

typedef void (*Microtask)(int32_t *thread, int32_t *member, ...);

typedef struct {
    Microtask body;
    int32_t count;
    void **arguments;
    Ticket ticket;
} LlvmLaunch;

/* The library's own way to call a function with any number of arguments. */
static int (*invoke_microtask)(Microtask body, int thread, int member, int count, void **arguments, void **frame);

static void serve_llvm_team(int32_t *thread, int32_t *member, const LlvmLaunch *launch)
{
    void *frame;
    Ticket outer = opy_begin_serving(launch->ticket);
    invoke_microtask(launch->body, *thread, *member, launch->count, launch->arguments, &frame);
    opy_end_serving(outer);
}

HOOK(void, __kmpc_fork_call, (void *place, int32_t count, Microtask body, ...))
{
    void *arguments[count + 1];
    va_list rest;
    va_start(rest, body);
    for (int32_t i = 0; i < count; i++)
        arguments[i] = va_arg(rest, void *);
    va_end(rest);
    FORK_IN(LlvmLaunch launch = {body, count, arguments, ticket};
            REAL(__kmpc_fork_call)(place, 1, (Microtask)(AnyEntry)serve_llvm_team, &launch));
}

/* Flang's, for a directive with an `if` clause. */
HOOK(void, __kmpc_fork_call_if, (void *place, int32_t count, Microtask body, int32_t condition, void *argument))
{
    (void)count;
    FORK_IN(LlvmLaunch launch = {body, argument != NULL, &argument, ticket};
            REAL(__kmpc_fork_call_if)(place, 1, (Microtask)(AnyEntry)serve_llvm_team, condition, &launch));
}

/* Under a false `if` clause, Clang's code calls this and then runs the region itself. */
HOOK(void, __kmpc_serialized_parallel, (void *place, int32_t thread))
{
    Ticket ticket = ticket_for_fork();
    REAL(__kmpc_serialized_parallel)(place, thread);
    if (ticket.is_combined)
        opari_py_begin(ticket.id);
}

HOOK(void, __kmpc_barrier, (void *place, int32_t thread))
{
    WAIT_IN(REAL(__kmpc_barrier)(place, thread));
}

HOOK(int32_t, __kmpc_cancel_barrier, (void *place, int32_t thread))
{
    int32_t is_cancelled;
    WAIT_IN(is_cancelled = REAL(__kmpc_cancel_barrier)(place, thread));
    return is_cancelled;
}

/* In a large team a reduction is a tree, in which each thread waits for those below it. */
#define REDUCTION(name)                                                                                                \
    HOOK(int32_t, name, (void *place, int32_t thread, int32_t count, size_t size, void *data, AnyEntry add, void *lock)) \
    {                                                                                                                  \
        Wait waiting = opy_begin_waiting();                                                                            \
        int32_t method = REAL(name)(place, thread, count, size, data, add, lock);                                      \
        opy_end_waiting(waiting, false);                                                                               \
        return method;                                                                                                 \
    }

REDUCTION(__kmpc_reduce)
REDUCTION(__kmpc_reduce_nowait)

HOOK(void, __kmpc_end_reduce, (void *place, int32_t thread, void *lock))
{
    WAIT_IN(REAL(__kmpc_end_reduce)(place, thread, lock));
}

const Hook *opy_llvm_hooks(AnyEntry (*find)(const char *name))
{
    static const Hook hooks[] = {
        HOOK_ROW(__kmpc_fork_call), HOOK_ROW(__kmpc_fork_call_if),   HOOK_ROW(__kmpc_serialized_parallel),
        HOOK_ROW(__kmpc_barrier),   HOOK_ROW(__kmpc_cancel_barrier), HOOK_ROW(__kmpc_reduce),
        HOOK_ROW(__kmpc_end_reduce), HOOK_ROW(__kmpc_reduce_nowait), {NULL, NULL, NULL},
    };
    if (!invoke_microtask)
        invoke_microtask = (__typeof__(invoke_microtask))find("__kmp_invoke_microtask");
    return invoke_microtask ? hooks : NULL;
}
