#include <openacc.h>
#include <stdio.h>

static double field[1000];

int main(void)
{
#pragma acc data copyin(field)
    {
#pragma acc parallel loop async(1)
        for (int i = 0; i < 1000; i++)
            field[i] = 1;
#pragma acc wait
#pragma acc update self(field)
    }
    /* A compiler may know the flag and have no library. */
    if (acc_get_num_devices(acc_device_default) >= 0)
        printf("version %d\n", _OPENACC);
    return field[0] < 1;
}
