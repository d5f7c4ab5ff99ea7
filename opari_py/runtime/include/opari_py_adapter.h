/* What adapters (CPython, MPI, OMPT, OpenACC) may call besides the probes. Instrumented code never includes this.
 *
 * Every copy of the core in a process works on the same state, so an adapter may carry its own copy. All calls are
 * thread-safe, keep errno and cannot fail. After fork() the child starts an empty profile: region ids stay valid
 * there, as do metrics, which go by name.
 */
#ifndef OPARI_PY_ADAPTER_H
#define OPARI_PY_ADAPTER_H

#include <stdint.h>

#include "opari_py.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Source regions have ids of 48 bits. An adapter puts its own under one of these. Zero is no id. */
#define OPARI_PY_ID_FUNCTION (UINT64_C(1) << 63)
#define OPARI_PY_ID_MPI (UINT64_C(1) << 62)
#define OPARI_PY_ID_TOOL (UINT64_C(1) << 61)

/* A generator or a coroutine leaves its region and comes back, on any thread, without a new visit. */
void opari_py_suspend(uint64_t id);
void opari_py_resume(uint64_t id, const char *descriptor);

/* A team that no OpenMP library knows. The thread that forks is member 0, and ends with opari_py_join(id). Every
 * member calls opari_py_team_begin, then opari_py_arrive(id). The handle is valid until the join, and may be null.
 * A member's thread may end before the join. `size` is 0 if it is not known. */
typedef struct opari_py_team opari_py_team;
opari_py_team *opari_py_team_fork(uint64_t id, const char *descriptor);
void opari_py_team_begin(opari_py_team *team, uint64_t id, int member, int size);

/* Declares this process's end a normal one. Call it ahead of a deliberate _exit or exec; exit needs no call. */
void opari_py_finish(void);
/* The same if the calling thread has no region open. A signal handler may call it. */
void opari_py_finish_if_idle(void);

#ifdef __cplusplus
}
#endif

#endif
