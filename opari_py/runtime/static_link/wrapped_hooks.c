/* The hooks for GCC's library under the names that the linker's --wrap gives them. It links this if they are called. */
#define OPARI_PY_WRAPPED
#include "../core/gnu_hooks.c"
#include "../core/gnu_task_hooks.c"

/* Older libraries lack these. Newer ones keep them in the same objects as the others, which brings them in. */
#pragma weak __real_GOMP_parallel_reductions
#pragma weak __real_GOMP_parallel_loop_nonmonotonic_dynamic
#pragma weak __real_GOMP_parallel_loop_nonmonotonic_guided
#pragma weak __real_GOMP_parallel_loop_nonmonotonic_runtime
#pragma weak __real_GOMP_parallel_loop_maybe_nonmonotonic_runtime
