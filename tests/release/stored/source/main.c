#include <omp.h>
#include <stdio.h>

int vendored(void);
static int sum;

static void quiet_helper(void) {
#pragma omp critical
    sum += 1;
}

static void quiet_but_wanted(void) {
#pragma omp critical(wanted)
    sum += 2;
}

int main(void) {
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma pomp inst begin(solve)
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 10; i++) sum += i;
#pragma omp parallel
    {
        quiet_helper();
        quiet_but_wanted();
#pragma omp barrier
#pragma omp for ordered
        for (int i = 0; i < 4; i++) {
#pragma omp ordered
            sum += i;
        }
#pragma omp single
        {
#pragma omp taskgroup
            {
#pragma omp task
                sum += 3;
            }
#pragma omp task
            sum += 4;
#pragma omp taskwait
#pragma omp taskloop num_tasks(2)
            for (int i = 0; i < 2; i++) {
#pragma omp atomic
                sum += i;
            }
        }
#pragma omp sections
        {
#pragma omp section
            sum += 5;
        }
        omp_set_lock(&lock);
        sum += 6;
        omp_unset_lock(&lock);
#pragma omp barrier
#pragma omp masked
        sum += 7;
    }
#pragma pomp inst end(solve)
    int total = sum;
#pragma omp target data map(tofrom : total)
    {
#pragma omp target map(tofrom : total)
        total += 8;
    }
    printf("%d\n", total + vendored());
    return 0;
}
