/* Clause expressions with side effects, and defaults that would reach into the clauses of a split directive. */
#include <stdio.h>
static int calls;
static int counted(int value) { __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED); return value; }
int main(void) {
    int total = 0, n = 8, last = -1, at = 0, cell[4] = {0};
#pragma omp parallel for num_threads(counted(2)) if(counted(1)) reduction(+:total)
    for (int i = 0; i < n; i++) total += i;
#pragma omp parallel for schedule(dynamic, counted(2)) reduction(+:total)
    for (int i = 0; i < n; i++) total += i;
#pragma omp parallel for default(none) shared(n) lastprivate(last) linear(at:3) reduction(+:cell[0:4])
    for (int i = 0; i < n; i++) { last = i; at += 3; cell[i % 4]++; }
#pragma omp parallel for simd default(none) firstprivate(n) reduction(+:total)
    for (int i = 0; i < n; i++) total += i;
    printf("%d %d %d %d %d\n", calls, total, last, at, cell[3]);
    return !(total == 84 && last == 7 && at == 24 && cell[3] == 2);
}
