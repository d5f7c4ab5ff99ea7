/* Each directive makes ROUNDS copies in each direction that it maps, of arrays of 8,008 bytes. */
#include <stdio.h>

#define ROUNDS 5
#define LENGTH 1001

static double table[LENGTH], input[LENGTH], state[LENGTH], read_only[LENGTH], result[LENGTH];

int main(void)
{
    for (int round = 1; round <= ROUNDS; round++) {
#pragma omp target map(to : table) /* constant input */
        table[0] = table[1];
        input[LENGTH - 1] = round;
#pragma omp target map(to : input) /* new input */
        input[0] = 0;
#pragma omp target map(tofrom : state) /* round trip */
        state[500] += 1;
#pragma omp target map(tofrom : read_only) /* only read */
        if (read_only[0] < 0)
            read_only[0] = 0;
        result[7] = -1;
#pragma omp target map(from : result) /* restores what the host overwrote */
        for (int i = 0; i < LENGTH; i++)
            result[i] = i;
    }
    printf("%g %g\n", state[500], result[7]);
}
