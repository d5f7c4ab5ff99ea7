/* Makes a run to read: each thread of a team visits 49 regions, VISITS times each. */
#include <opari_py.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    long visits = atol(getenv("VISITS"));
    opari_py_fork(1, "openmp|parallel|parallel|main|workload.c|1|99|");
#pragma omp parallel
    {
        opari_py_begin(1);
        for (int id = 2; id <= 50; id++) {
            char descriptor[64];
            snprintf(descriptor, sizeof descriptor, "openmp|for|for|main|workload.c|%d|%d|", id, id);
            for (long visit = 0; visit < visits; visit++) {
                opari_py_enter(id, descriptor);
                opari_py_exit(id);
            }
        }
        opari_py_arrive(1);
    }
    opari_py_join(1);
}
