/* Runs each generated kernel in a process of its own, and prints what it did. This file gets no probes. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define INDICES 64
#define SUMS 8
/* The iteration that keeps its thread, so that a lost barrier shows. */
#define SLOW_INDEX 12

extern int omp_get_num_threads(void);
extern void (*const kernels[])(void);

static long runs[INDICES], sums[SUMS], all_runs, effects, meetings, team_sizes;

static void count(long *counter, long amount) { __atomic_add_fetch(counter, amount, __ATOMIC_SEQ_CST); }

/* An iteration or a block has run. */
void hit(int index)
{
    if (index == SLOW_INDEX)
        usleep(300);
    count(&runs[(unsigned)index % INDICES], 1);
    count(&all_runs, 1);
    count(&team_sizes, omp_get_num_threads());
}

void add(int sum, int amount) { count(&sums[sum], amount); }
/* A thread is about to meet the construct. */
void meet(void) { count(&meetings, 1); }
/* A thread has left the construct. If that ends in a barrier, it finds all the work done. */
void leave(void) { add(0, (int)__atomic_load_n(&all_runs, __ATOMIC_SEQ_CST)); }

int effect(int value)
{
    count(&effects, 1);
    return value;
}

void hit_(const int *index) { hit(*index); }
void add_(const int *sum, const int *amount) { add(*sum, *amount); }
void meet_(void) { meet(); }
void leave_(void) { leave(); }
int effect_(const int *value) { return effect(*value); }

/* In a program without device code, nothing else starts LLVM's offload library. */
void __tgt_rtl_init(void) __attribute__((weak));

static void observe(int number)
{
    if (__tgt_rtl_init)
        __tgt_rtl_init();
    alarm((unsigned)atoi(getenv("PATIENCE_S")));
    kernels[number]();
    printf("%d meetings %ld runs %ld team_sizes %ld effects %ld sums", number, meetings, all_runs, team_sizes, effects);
    for (int i = 0; i < SUMS; i++)
        printf(" %ld", sums[i]);
    printf(" each");
    for (int i = 0; i < INDICES; i++)
        printf(" %ld", runs[i]);
    printf("\n");
    exit(0);
}

int main(int count, char **numbers)
{
    for (int i = 1; i < count; i++) {
        int status;
        fflush(stdout);
        if (!fork())
            observe(atoi(numbers[i]));
        if (wait(&status) < 0 || status)
            printf("%s failed %d\n", numbers[i], status);
    }
    return 0;
}
