#include "timing.h"

static volatile long sum;

static void loop(long trips)
{
#pragma omp parallel num_threads(1)
    for (long trip = 0; trip < trips; trip++) {
#pragma omp critical
        sum++;
    }
}

int main(void)
{
    report(loop, 21800);
}
