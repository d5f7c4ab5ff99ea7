#include <omp.h>
#include <stdio.h>
#include <unistd.h>

static int total;

static void add(void)
{
#pragma omp critical
    total++;
}

static void spawn(int depth)
{
    if (depth) {
#pragma omp task
        spawn(depth - 1);
#pragma omp task untied
        {
            spawn(depth - 1);
#pragma omp taskyield
            add();
        }
#pragma omp taskwait
    }
}

int main(void)
{
    omp_lock_t lock;
    omp_nest_lock_t nested;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nested);
    omp_set_max_active_levels(2);
    for (int size = 2; size <= 3; size++) {
#pragma omp parallel num_threads(size)
        {
#pragma omp for
            for (int i = 0; i < size; i++)
                usleep(i ? 0 : 50000);
#pragma omp for ordered schedule(dynamic) nowait
            for (int i = 0; i < 7; i++) {
#pragma omp ordered
                add();
            }
#pragma omp barrier
#pragma omp single
            {
                spawn(3);
#pragma omp taskgroup
                {
#pragma omp task
                    add();
                }
#pragma omp taskloop num_tasks(4) nogroup
                for (int i = 0; i < 4; i++)
                    add();
            }
#pragma omp sections
            {
                add();
            }
#pragma omp masked
            {
#pragma omp parallel num_threads(2)
                add();
            }
            omp_set_lock(&lock);
            omp_unset_lock(&lock);
            omp_set_nest_lock(&nested);
            omp_set_nest_lock(&nested);
            omp_unset_nest_lock(&nested);
            omp_unset_nest_lock(&nested);
#pragma omp flush
        }
    }
    omp_destroy_lock(&lock);
    printf("%d\n", total);
}
