#include "timing.h"

static void loop(long trips)
{
    for (long trip = 0; trip < trips; trip++) {
#pragma omp parallel for
        for (int i = 0; i < 2; i++)
            __asm__ volatile("");
    }
}

int main(void)
{
    report(loop, 8200);
}
