/* A pomp directive is no statement: it must not become the body of an if, nor come between an if and its else. */
#include <stdio.h>
static int sign(int x) {
#pragma pomp inst begin(sign)
    int result = 1;
    if (x < 0)
#pragma pomp inst altend(sign)
        return -1;
    switch (x) {
    case 0:
#pragma pomp inst begin(zero)
        result = 0;
#pragma pomp inst end(zero)
    }
#pragma pomp inst end(sign)
    return result;
}
int main(void) {
    int total = 0;
#pragma omp parallel for collapse(2) reduction(+:total)
    for (int i = 0; i < 3; i++) {
#pragma pomp inst begin(row)
        for (int j = 0; j < 3; j++) total += sign(i - j) + 1;
#pragma pomp inst end(row)
    }
    if (total) { total++; }
#pragma pomp inst off
    else { total--; }
    printf("%d\n", total);
    return total != 10;
}
