/* After a scan, the reduction variable holds the total. */
#include <stdio.h>
int main(void) {
    int prefix[100], total = 0;
#pragma omp parallel for simd reduction(inscan, +:total)
    for (int i = 0; i < 100; i++) {
        total += i + 1;
#pragma omp scan inclusive(total)
        prefix[i] = total;
    }
    printf("%d %d\n", total, prefix[2]);
    return !(total == 5050 && prefix[2] == 6);
}
