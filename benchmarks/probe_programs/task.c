#include "timing.h"

static volatile long sum;

static void loop(long trips)
{
#pragma omp parallel num_threads(1)
    for (long trip = 0; trip < trips; trip++) {
#pragma omp task
        sum++;
#pragma omp taskwait
    }
}

int main(void)
{
    report(loop, 5000);
}
