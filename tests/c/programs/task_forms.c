/* Untied and dependent tasks, task groups, and task loops with continue. */
#include <stdio.h>
static int fib(int n) {
    int a, b;
    if (n < 2) return n;
#pragma omp task untied shared(a)
    {
#pragma omp task untied shared(a)
        a = fib(n - 1);
#pragma omp taskyield
#pragma omp taskwait
    }
    b = fib(n - 2);
#pragma omp taskwait
    return a + b;
}
int main(void) {
    int value = 0, total = 0, odd = 0;
#pragma omp parallel
#pragma omp single
    {
#pragma omp task depend(out: value) shared(value)
        value = fib(12);
#pragma omp taskwait depend(in: value)
#pragma omp taskgroup task_reduction(+:total)
        for (int i = 0; i < 4; i++)
#pragma omp task in_reduction(+:total)
            total += i;
#pragma omp taskloop collapse(2) reduction(+:odd)
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++)
                if (j % 2 == 0) continue;
                else odd += fib(j);
    }
#pragma omp parallel
#pragma omp for reduction(task, +:total)
    for (int i = 0; i < 4; i++) {
#pragma omp task in_reduction(+:total)
        total += 10;
    }
    printf("%d %d %d\n", value, total, odd);
    return !(value == 144 && total == 46 && odd == 12);
}
