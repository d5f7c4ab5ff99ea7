/* Newer directives, which a compiler may know or ignore. */
#include <stdio.h>
int main(void) {
    int members = 0, cell[6];
#pragma omp parallel num_threads(2)
#pragma omp scope reduction(+:members)
    members++;
#pragma omp metadirective when(user={condition(1)}: parallel for) default(simd)
    for (int i = 0; i < 6; i++) cell[i] = i;
#pragma omp parallel for
#pragma omp unroll partial(2)
    for (int i = 0; i < 6; i++) cell[i] *= 2;
#pragma omp parallel
#pragma omp loop
    for (int i = 0; i < 6; i++) cell[i]++;
    printf("%d %d\n", members, cell[5]);
    return !(members == 2 && cell[5] == 11);
}
