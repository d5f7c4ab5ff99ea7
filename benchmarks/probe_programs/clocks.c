#include "timing.h"

static void loop(long trips)
{
    struct timespec time;
    for (long trip = 0; trip < trips; trip++) {
        clock_gettime(CLOCK_MONOTONIC, &time);
        clock_gettime(CLOCK_MONOTONIC, &time);
    }
}

int main(void)
{
    report(loop, 20000);
}
