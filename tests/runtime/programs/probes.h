/* Probes placed by hand, the way the instrumenter places them. A program runs the scenario that its argument names. */
#define _GNU_SOURCE
#include <opari_py_adapter.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define DESCRIBE(id, group, construct, name, flags) group "|" construct "|" name "|work|src/case.c|" #id "|" #id "|" flags
#define USER(id, name) id, DESCRIBE(id, "user", "user", name, "")
#define OMP(id, construct, name) id, DESCRIBE(id, "openmp", construct, name, "")
#define PRAGMA(...) _Pragma(#__VA_ARGS__)

#define REGION(id, name, ...) { opari_py_enter(USER(id, name)); __VA_ARGS__; opari_py_exit(id); }
#define PARALLEL(id, name, clauses, ...) { \
    opari_py_fork(OMP(id, "parallel", name)); \
    PRAGMA(omp parallel clauses) { opari_py_begin(id); __VA_ARGS__; opari_py_arrive(id); } \
    opari_py_join(id); }
#define CRITICAL(id, name, ...) { \
    opari_py_enter_waiting(OMP(id, "critical", name)); \
    PRAGMA(omp critical) { opari_py_work(id); __VA_ARGS__; } \
    opari_py_exit(id); }
#define TASK(id, name, clauses, ...) \
    PRAGMA(omp task clauses) { opari_py_task_begin(OMP(id, "task", name)); __VA_ARGS__; opari_py_task_end(id); }
#define TASKWAIT(id, name) { opari_py_enter_waiting(OMP(id, "taskwait", name)); PRAGMA(omp taskwait) opari_py_exit(id); }

static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static inline void pause_ms(int milliseconds)
{
    usleep(1000 * milliseconds);
}

static inline void in_threads(int count, void *(*work)(void *))
{
    pthread_t threads[count];
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

typedef struct {
    const char *name;
    void (*run)(void);
} Scenario;
static char **arguments;

#define CASE(name) {#name, name}
#define SCENARIOS(...) \
    int main(int count, char **words) { \
        const Scenario all[] = {__VA_ARGS__}; \
        arguments = words; \
        for (size_t i = 0; count > 1 && i < sizeof all / sizeof *all; i++) \
            if (!strcmp(all[i].name, words[1])) \
                return all[i].run(), 0; \
        return 99; \
    }
