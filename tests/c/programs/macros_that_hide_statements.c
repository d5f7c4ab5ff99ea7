/* Macros that are several statements, an open if, a clause list or part of a directive's name. */
#include <stdio.h>
#define TWO(a, b) a++; b++
#define WHEN(c) if (c)
#define SAFE(v) do { v += 10; } while (0)
#define SUMMED reduction(+:total) schedule(static)
#define AND_LOOP for
#define TWICE(statement) statement statement
int main(void) {
    int inside = 0, outside = 0, total = 0, other = 0;
#pragma omp parallel num_threads(2) reduction(+:inside)
    TWO(inside, outside);
#pragma omp parallel num_threads(2) reduction(+:other)
    WHEN(inside < 0) other = 100; else other++;
#pragma omp parallel num_threads(2) reduction(+:inside)
    SAFE(inside);
#pragma omp parallel for SUMMED
    for (int i = 0; i < 5; i++) total += i;
    TWICE(_Pragma("omp critical") { total += 100; })
    printf("%d %d %d %d\n", inside, outside, total, other);
    return !(inside == 22 && outside == 1 && total == 210 && other == 2);
}
