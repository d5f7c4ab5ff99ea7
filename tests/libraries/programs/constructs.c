/* Each directive with a comment is compared with its probes. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

static int total;

void add(void)
{
#pragma omp critical /* compared */
    total++;
}

static void spawn(int depth)
{
    if (depth) {
#pragma omp task /* compared */
        spawn(depth - 1);
#pragma omp task if (depth > 1) /* compared */
        add();
#pragma omp taskwait /* compared */
        add();
    }
}

int work(void)
{
    omp_lock_t lock;
    omp_init_lock(&lock);
    for (int round = 0; round < 2; round++) {
#pragma omp parallel num_threads(2) /* compared */
        {
#pragma omp for schedule(dynamic) /* compared */
            for (int i = 0; i < 2; i++)
                usleep(i ? 0 : 40000);
#pragma omp single
            {
                spawn(3);
#pragma omp taskloop num_tasks(4) /* compared */
                for (int i = 0; i < 4; i++)
                    add();
            }
            omp_set_lock(&lock);
            total++;
            omp_unset_lock(&lock);
        }
    }
    omp_destroy_lock(&lock);
    return total;
}

#ifndef LIBRARY
int main(void)
{
    printf("%d\n", work());
}
#endif
