/* The cost of one visit among REGIONS regions, DEPTH regions deep, on each of THREADS threads. It is processor time,
 * so that there may be more threads than cores. */
#include <opari_py.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define VISITS 4000000
#define DESCRIPTOR "user|user|visited|main|growth.c|1|1|"

static long regions, depth, threads;

static long setting(const char *name)
{
    return getenv(name) ? atol(getenv(name)) : 1;
}

static void *visit(void *unused)
{
    for (long level = 1; level < depth; level++)
        opari_py_enter(regions + level, DESCRIPTOR);
    for (long round = VISITS / threads / regions; round > 0; round--) {
        for (long id = 1; id <= regions; id++) {
            opari_py_enter(id, DESCRIPTOR);
            opari_py_exit(id);
        }
    }
    return unused;
}

int main(void)
{
    regions = setting("REGIONS"), depth = setting("DEPTH"), threads = setting("THREADS");
    pthread_t workers[threads];
    clock_t start = clock();
    for (long i = 0; i < threads; i++)
        pthread_create(&workers[i], NULL, visit, NULL);
    for (long i = 0; i < threads; i++)
        pthread_join(workers[i], NULL);
    printf("%f\n", (clock() - start) * 1e9 / CLOCKS_PER_SEC / VISITS);
}
