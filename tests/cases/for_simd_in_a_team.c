/* `for simd` shares its loop among the team that meets it, orphaned or not. */
#include <stdio.h>
static int sum;
static void orphaned(void) {
#pragma omp for simd reduction(+ : sum)
    for (int i = 1; i <= 100; i++) sum += i;
}
int main(void) {
#pragma omp parallel num_threads(2)
    {
#pragma omp for simd reduction(+ : sum)
        for (int i = 1; i <= 100; i++) sum += i;
        orphaned();
    }
    printf("%d\n", sum);
    return sum != 2 * 5050;
}
