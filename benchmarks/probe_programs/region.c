#include "timing.h"

static void loop(long trips)
{
    for (long trip = 0; trip < trips; trip++) {
#pragma pomp inst begin(empty)
#pragma pomp inst end(empty)
    }
}

int main(void)
{
    if (getenv("SWITCH_OFF")) {
#pragma pomp inst off
    }
    report(loop, 20000);
}
