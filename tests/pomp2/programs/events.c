/* Every construct that OPARI2 handles. It is C and C++ alike. */
#include <omp.h>
#include <stdio.h>

static int orphan(int n) {
    int i;
    static int total;
#pragma omp for schedule(static, 1) ordered
    for (i = 0; i < n; i++) {
#pragma omp ordered
        total = 2 * total + i;
    }
    return total;
}

int main(void) {
    int i, sum = 0, last = 0, cell[4] = {0};
    omp_lock_t lock;
    omp_nest_lock_t nested;
#pragma pomp inst init
    omp_init_lock(&lock);
    omp_init_nest_lock(&nested);
    if (omp_test_lock(&lock))
        omp_unset_lock(&lock);
#pragma pomp inst begin(all)
#pragma omp parallel if (sum == 0) num_threads(omp_get_max_threads()) default(none) shared(sum, cell, lock, nested)
    {
        int mine = orphan(4), j;
#pragma omp for nowait
        for (j = 0; j < 4; j++)
            cell[j] = j;
#pragma omp barrier
#pragma omp sections
        {
#pragma omp section
            cell[0] += mine;
#pragma omp section
            cell[1] += mine;
        }
#pragma omp single
        {
#pragma omp task shared(cell)
            cell[2]++;
#pragma omp task shared(cell) untied
            cell[3]++;
#pragma omp taskwait
#pragma omp task if (mine < 0) shared(cell)
            cell[3]++;
        }
#pragma omp master
        cell[0]++;
#pragma omp critical(tally)
        sum++;
#pragma omp barrier
#pragma omp atomic
        sum++;
#pragma omp flush
        omp_set_lock(&lock);
        omp_set_nest_lock(&nested);
        omp_unset_nest_lock(&nested);
        omp_unset_lock(&lock);
    }
#pragma omp parallel for reduction(+ : sum) lastprivate(last) schedule(dynamic)
    for (i = 0; i < 5; i++)
        sum += last = i;
#pragma pomp inst end(all)
#pragma pomp inst off
#pragma omp barrier
#pragma pomp inst on
#pragma omp parallel sections
    {
#pragma omp section
        cell[0]++;
#pragma omp section
        cell[1]++;
    }
    omp_destroy_lock(&lock);
    omp_destroy_nest_lock(&nested);
    printf("%d %d %d %d %d %d\n", sum, last, cell[0], cell[1], cell[2], cell[3]);
    return 0;
}
