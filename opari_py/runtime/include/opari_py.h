/* The probes that instrumented C and C++ code calls.
 *
 * This header includes nothing, so it may stand ahead of feature macros, and it is valid C89.
 * `id` is the region's id. `descriptor` is read on the first visit only (see opari_py/descriptor.py).
 * Fortran calls each probe as opari_py_f_NAME, with an integer(8) id and a character descriptor.
 */
#ifndef OPARI_PY_H
#define OPARI_PY_H

#ifdef __cplusplus
extern "C" {
#endif

/* The wrapper copies each line that begins with this macro into preprocessed text. */
#define OPARI_PY_PROBE __attribute__((__nothrow__))

/* A visit. An exit also closes whatever was left open inside the region; one without an entry is ignored. */
OPARI_PY_PROBE void opari_py_enter(__UINT64_TYPE__ id, const char *descriptor);
OPARI_PY_PROBE void opari_py_exit(__UINT64_TYPE__ id);
/* An exit inside an expression: returns `value`. */
OPARI_PY_PROBE int opari_py_exit_with(__UINT64_TYPE__ id, int value);
/* A visit without a duration. */
OPARI_PY_PROBE void opari_py_count(__UINT64_TYPE__ id, const char *descriptor);

/* An open region is either working or waiting. Regions that run inside a wait are not part of it. */
OPARI_PY_PROBE void opari_py_enter_waiting(__UINT64_TYPE__ id, const char *descriptor);
OPARI_PY_PROBE void opari_py_wait(__UINT64_TYPE__ id);
OPARI_PY_PROBE void opari_py_work(__UINT64_TYPE__ id);

/* A team. The encountering thread forks and joins. Each member begins, arrives at the closing barrier, and waits
 * from then until the join. */
OPARI_PY_PROBE void opari_py_fork(__UINT64_TYPE__ id, const char *descriptor);
OPARI_PY_PROBE void opari_py_begin(__UINT64_TYPE__ id);
OPARI_PY_PROBE void opari_py_arrive(__UINT64_TYPE__ id);
OPARI_PY_PROBE void opari_py_join(__UINT64_TYPE__ id);
/* The fork of a combined construct, which has no room for probes inside. The runtime sees its members begin and arrive
 * through the calls to the OpenMP library. */
OPARI_PY_PROBE void opari_py_fork_combined(__UINT64_TYPE__ id, const char *descriptor);

/* A task, on the thread that executes it. An untied task resumes after each scheduling point, perhaps on another
 * thread. An iteration of a taskloop adds time to the region but no visit. */
OPARI_PY_PROBE void opari_py_task_begin(__UINT64_TYPE__ id, const char *descriptor);
OPARI_PY_PROBE void opari_py_task_resume(__UINT64_TYPE__ id);
OPARI_PY_PROBE void opari_py_iteration_begin(__UINT64_TYPE__ id);
OPARI_PY_PROBE void opari_py_task_end(__UINT64_TYPE__ id);

/* The top of an iteration of a worksharing loop, under `wrap --iterations`. */
OPARI_PY_PROBE void opari_py_next_iteration(__UINT64_TYPE__ id);

/* The `async` queue of the OpenACC construct that has just been entered, for libraries that do not tell it. */
OPARI_PY_PROBE void opari_py_queue(__UINT64_TYPE__ id, long queue);

/* A mirror holds no line numbers. Its descriptors take theirs from OPARI_PY_LINE, and the end of a region tells its own. */
OPARI_PY_PROBE void opari_py_last_line(__UINT64_TYPE__ id, long line);
/* Without the semicolon, Clang takes the preprocessed call for part of a loop that has no braces. */
#define OPARI_PY_LAST_LINE(id) ; opari_py_last_line(id, __LINE__)
#define OPARI_PY_LINE OPARI_PY_DIGITS(__LINE__)
#define OPARI_PY_DIGITS(number) OPARI_PY_QUOTED(number)
#define OPARI_PY_QUOTED(text) #text

/* Switch measuring on and off for the whole process. */
OPARI_PY_PROBE void opari_py_on(void);
OPARI_PY_PROBE void opari_py_off(void);

#ifdef __cplusplus
}
#endif

/* CUDA, HIP, SYCL and offloading compile a source again for each device. What serves both has probes on the host. */
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || defined(__SYCL_DEVICE_ONLY__) || \
    ((defined(__AMDGCN__) || defined(__NVPTX__)) && !defined(__CUDA__) && !defined(__HIP__))
#define opari_py_enter(id, descriptor) ((void)0)
#define opari_py_count(id, descriptor) ((void)0)
#define opari_py_enter_waiting(id, descriptor) ((void)0)
#define opari_py_fork(id, descriptor) ((void)0)
#define opari_py_fork_combined(id, descriptor) ((void)0)
#define opari_py_task_begin(id, descriptor) ((void)0)
#define opari_py_exit(id) ((void)0)
#define opari_py_wait(id) ((void)0)
#define opari_py_work(id) ((void)0)
#define opari_py_begin(id) ((void)0)
#define opari_py_arrive(id) ((void)0)
#define opari_py_join(id) ((void)0)
#define opari_py_task_resume(id) ((void)0)
#define opari_py_iteration_begin(id) ((void)0)
#define opari_py_task_end(id) ((void)0)
#define opari_py_next_iteration(id) ((void)0)
#define opari_py_queue(id, queue) ((void)0)
#define opari_py_last_line(id, line) ((void)0)
#define opari_py_on() ((void)0)
#define opari_py_off() ((void)0)
#define opari_py_exit_with(id, value) (value)
#endif

#endif
