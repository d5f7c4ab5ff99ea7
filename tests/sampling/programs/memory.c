/* Loops that use memory in known ways. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

static _Alignas(64) volatile long counts[64];

static void count_at(int spacing)
{
#pragma omp parallel
    {
        int own = spacing * omp_get_thread_num();
#pragma omp for
        for (long turn = 0; turn < 40000000; turn++)
            counts[own] += turn; /* counts */
    }
}

static double cpu_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

/* Prints the bytes a second that the threads moved while they ran. */
static void stream(void)
{
    enum { LENGTH = 12 << 20, ROUNDS = 8 };
    double *a = mmap(NULL, 3 * LENGTH * sizeof *a, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    double *b = a + LENGTH, *c = b + LENGTH, rate = 0;
    madvise(a, 3 * LENGTH * sizeof *a, MADV_NOHUGEPAGE);
    for (long i = 0; i < 3 * LENGTH; i += 512) a[i] = 1; /* fills */
#pragma omp parallel reduction(+ : rate)
    {
        double start = cpu_s();
        for (int round = 0; round < ROUNDS; round++) {
#pragma omp for
            for (long i = 1; i < LENGTH - 1; i++)
                a[i] = b[i - 1] + b[i + 1] + 3 * c[i];
        }
        rate = 3.0 * sizeof *a * LENGTH * ROUNDS / omp_get_num_threads() / (cpu_s() - start);
    }
    printf("%g\n", rate);
}

int main(int count, char **words)
{
    if (!strcmp(words[1], "stream"))
        stream();
    else
        count_at(atoi(words[1]));
}
