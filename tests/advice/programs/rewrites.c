/* Everything here can be patched. */
#include <omp.h>
#include <stdio.h>

#define N 64

static long a[N], b[N], grid[N][N];

static long loops(int n) {
    long sum = 0, scale = 3, last = 0, scratch;
    int i;
#pragma omp parallel for private(scratch) firstprivate(scale) // fills a
    for (i = 0; i < n; i++) {
        scratch = i * scale;
        a[i] = scratch;
    }

    /* Reads what other threads wrote. */
#pragma omp parallel for schedule(static, 2) \
    lastprivate(last)
    for (i = 0; i < n; i++)
        last = b[i] = a[n - 1 - i] + i * i;
#pragma omp parallel for simd reduction(+ : sum)
    for (int j = 0; j < n; j++)
        sum += b[n - 1 - j] * j + last; // needs last
    return sum;
}

static long blocks(void) {
    long sum = 0, first = 0, second = 0, i, term;
#pragma omp parallel num_threads(3) default(none) shared(a)
    a[omp_get_thread_num()] = 7 + omp_get_thread_num();
#pragma omp parallel for num_threads(3) default(none) shared(a) private(term) reduction(+ : sum)
    for (i = 0; i < 3; i++) {
        term = a[2 - i] * i;
        sum += term;
    }
#pragma omp parallel sections num_threads(3) default(none) shared(sum, first, second)
    {
        first = sum + 1;
#pragma omp section
        second = sum * 2;
    }
    return first * second;
}

static long barriers(void) {
    long sum = 0;
#pragma omp parallel
    {
#pragma omp for
        for (int i = 0; i < N; i++)
            a[i] = i;
#pragma omp barrier
#pragma omp for reduction(+ : sum) nowait
        for (int i = 0; i < N; i++)
            sum += a[N - 1 - i] * i;
#pragma omp barrier
    }
    return sum;
}

static long kernel(int n, int m) {
    long sum = 0, scratch;
    int j;
#pragma omp target teams distribute map(tofrom : grid) reduction(+ : sum)
    for (int i = 0; i < n; i++) {
#pragma omp parallel for private(scratch) reduction(+ : sum)
        for (j = 1; j < m - 1; j++) {
            scratch = i * 100 + j;
            sum += grid[i][j] = scratch;
        }
    }
    return sum + grid[3][5];
}

int main(void) {
    printf("%ld\n", loops(N));
    printf("%ld\n", blocks());
    printf("%ld\n", barriers());
    printf("%ld\n", kernel(N, N / 2));
    return 0;
}
