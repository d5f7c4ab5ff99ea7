#include "probes.h"
#include <omp.h>

/* Member n works (n + 1) steps. Prints the least and the most that the team can have waited, by its own clock. */
static void uneven_team(int size, int step_ms)
{
    double before = 0, after = 0;
    opari_py_fork(OMP(1, "parallel", "team"));
#pragma omp parallel num_threads(size) reduction(+ : before, after)
    {
        opari_py_begin(1);
        pause_ms(step_ms * (omp_get_thread_num() + 1));
        before = now();
        opari_py_arrive(1);
        after = now();
    }
    double joining = now();
    opari_py_join(1);
    printf("%.9f %.9f\n", size * joining - after, size * now() - before);
}

static void uneven(void)
{
    REGION(2, "outer", for (int round = 0; round < 2; round++) { uneven_team(3, 20); pause_ms(40); })
}

static void resized(void)
{
    for (int round = 0; round < 12; round++) {
        uneven_team(round % 3 ? 2 : 4, 1);
        pause_ms(3);
    }
}

static void *rival(void *number)
{
    for (int round = 0; round < 15; round++)
        uneven_team(2, number ? 1 : 3);
    return NULL;
}

static void rivals(void)
{
    in_threads(3, rival);
}

static void nested(void)
{
    omp_set_max_active_levels(2);
    for (int round = 0; round < 5; round++) {
        PARALLEL(3, "outer", num_threads(2), uneven_team(2, 1 + 4 * omp_get_thread_num()))
        pause_ms(5);
    }
}

static void descend(int depth)
{
    if (depth)
        PARALLEL(1, "team", num_threads(2), descend(depth - 1))
}

static void recursive(void)
{
    omp_set_max_active_levels(2);
    descend(6);
}

static int stage;

static void await_stage(int wanted)
{
    while (__atomic_load_n(&stage, __ATOMIC_ACQUIRE) < wanted)
        pause_ms(1);
}

static int slow_size(void)
{
    __atomic_store_n(&stage, 1, __ATOMIC_RELEASE);
    await_stage(2);
    return 2;
}

static void *dawdle(void *number)
{
    await_stage(number != NULL);
    PARALLEL(1, "team", num_threads(number ? 2 : slow_size()), pause_ms(1))
    __atomic_store_n(&stage, 2, __ATOMIC_RELEASE);
    return NULL;
}

static void overtaken(void)
{
    in_threads(2, dawdle);
}

static void cancelled(void)
{
    for (int round = 0; round < 3; round++) {
        PARALLEL(1, "team", num_threads(2), opari_py_enter(USER(2, "inner")); PRAGMA(omp cancel parallel) opari_py_exit(2))
        pause_ms(100);
    }
}

static void foreign_team_between(void)
{
    uneven_team(2, 5);
    pause_ms(50);
#pragma omp parallel num_threads(2)
    REGION(2, "orphan", pause_ms(1))
}

static void exit_inside(void)
{
    PARALLEL(1, "team", num_threads(2), PRAGMA(omp barrier) pause_ms(30); if (omp_get_thread_num()) exit(3); pause_ms(9000))
}

static void tasks_in_the_barrier(void)
{
    PARALLEL(1, "team", num_threads(2), if (!omp_get_thread_num()) for (int i = 0; i < 8; i++) TASK(2, "job", , pause_ms(25)))
}

static int fibonacci(int n)
{
    int first, second;
    if (n < 2)
        return n;
    TASK(2, "first", shared(first), first = fibonacci(n - 1))
    TASK(3, "second", shared(second), second = fibonacci(n - 2))
    TASKWAIT(4, "both")
    return first + second;
}

static void recursive_tasks(void)
{
    PARALLEL(1, "team", num_threads(3), if (!omp_get_thread_num()) printf("%d\n", fibonacci(17)))
}

static void untied(void)
{
    PARALLEL(1, "team", num_threads(3), for (int i = 0; i < 300; i++) PRAGMA(omp task untied) {
        opari_py_task_begin(2, DESCRIBE(2, "openmp", "task", "loose", "untied"));
        TASK(3, "child", , )
        opari_py_task_resume(2);
        TASKWAIT(4, "children")
        opari_py_task_resume(2);
        REGION(5, "rest", )
        opari_py_task_end(2);
    })
}

static void branch(int depth)
{
#pragma omp task untied
    {
        opari_py_task_begin(2, DESCRIBE(2, "openmp", "task", "branch", "untied"));
        if (depth)
            branch(depth - 1), branch(depth - 1);
        else
            REGION(3, "leaf", pause_ms(rand() % 4 ? 1 : 20))
        TASKWAIT(4, "children")
        opari_py_task_resume(2);
        opari_py_task_end(2);
    }
}

static void untied_tree(void)
{
    PARALLEL(1, "team", num_threads(4), if (!omp_get_thread_num()) branch(7))
}

static void taskloop(void)
{
    PARALLEL(1, "team", num_threads(2), if (!omp_get_thread_num()) {
        opari_py_enter_waiting(OMP(2, "taskloop", "loop"));
        PRAGMA(omp taskloop grainsize(1))
        for (int i = 0; i < 10; i++) {
            opari_py_iteration_begin(2);
            pause_ms(10);
            opari_py_task_end(2);
        }
        opari_py_exit(2);
    })
}

static void contended(void)
{
    PARALLEL(1, "team", num_threads(2), for (int i = 0; i < 3000; i++) CRITICAL(2, "section", ))
}

SCENARIOS(CASE(uneven), CASE(resized), CASE(rivals), CASE(nested), CASE(recursive), CASE(overtaken), CASE(cancelled),
          CASE(foreign_team_between), CASE(exit_inside), CASE(tasks_in_the_barrier), CASE(recursive_tasks), CASE(untied),
          CASE(untied_tree), CASE(taskloop), CASE(contended))
