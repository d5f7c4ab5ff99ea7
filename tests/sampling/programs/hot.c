/* Each scenario burns CPU time on lines that are named by their comments. */
#define _GNU_SOURCE
#include <errno.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double cpu_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static _Thread_local volatile double sink;

/* By the thread's own CPU clock, so that the amounts hold on a busy machine. */
#define FOR_CPU_MS(ms, turns) \
    for (double end = cpu_s() + (ms) / 1e3; cpu_s() < end;) \
        for (int turn = 0; turn < (turns); turn++)
#define BURN(ms) FOR_CPU_MS(ms, 20000) sink = sink * 0.5 + turn

static inline __attribute__((always_inline)) void inlined_for(int milliseconds)
{
    BURN(milliseconds); /* inlined */
}

__attribute__((noinline)) void fill(void)
{
    /* A frame whose size is known only at run time. */
    volatile char scratch[64 + (int)sink % 2];
    scratch[0] = 0;
    BURN(150); /* fill */
}

__attribute__((noinline)) void prepare(void)
{
    fill(); /* calls fill */
    sink = 0;
}

static void lines(void)
{
    prepare(); /* calls prepare */
#pragma omp parallel /* team */
    {
        if (omp_get_thread_num() == 1)
            BURN(200); /* extra */
        inlined_for(100);
    }
}

static void holder(void)
{
#pragma omp parallel
    for (int round = 0; round < 20; round++) {
#pragma omp critical
        BURN(5); /* holding */
        BURN(0.5);
    }
}

static void locking(void)
{
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel
    for (int round = 0; round < 20; round++) {
        omp_set_lock(&lock);
        BURN(5); /* locked */
        omp_unset_lock(&lock);
        usleep(500);
    }
}

static void steady(void)
{
    for (int round = 0; round < 10; round++) {
#pragma omp parallel
        {
            if (omp_get_thread_num() == 1)
                BURN(25); /* more */
            inlined_for(5);
        }
    }
}

static void alternating(void)
{
    for (int round = 0; round < 20; round++) {
#pragma omp parallel
        if (omp_get_thread_num() == round % 2)
            BURN(10); /* late */
    }
}

static void allocating(void)
{
#pragma omp parallel
    FOR_CPU_MS(100, 2000) {
        void *volatile block = malloc(2000 + turn); /* allocates */
        free(block);
    }
}

static void printing(void)
{
#pragma omp parallel
    {
        FILE *file = tmpfile();
        FOR_CPU_MS(100, 200) fprintf(file, "%.17g\n", turn / 7.0); /* prints */
        fclose(file);
    }
}

static void faulting(void)
{
    enum { BYTES = 1 << 20 };
    long pages = 0;
#pragma omp parallel num_threads(1)
    FOR_CPU_MS(200, 1) {
        volatile char *block = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int at = 0; at < BYTES; at += 4096) block[at] = 1; /* touches */
        munmap((void *)block, BYTES);
        pages += BYTES / 4096;
    }
    printf("%ld\n", pages);
}

static void spinning(void)
{
    static volatile int is_ready;
#pragma omp parallel
    if (omp_get_thread_num() == 0) {
        usleep(200000);
        is_ready = 1;
    } else {
        while (!is_ready) {} /* spins */
    }
}

static void chasing(void)
{
    static void *volatile ring[3] = {(void *)&ring[1], (void *)&ring[2], (void *)&ring[0]};
#pragma omp parallel
    if (omp_get_thread_num() == 0) {
        BURN(150);
        ring[2] = NULL;
    } else {
        for (void *volatile *link = ring; link; link = *link) {}
    }
}

static void killed(void)
{
#pragma omp parallel
    BURN(300); /* before the kill */
    usleep(200000);
    raise(SIGKILL);
}

static volatile sig_atomic_t own_signals;

static void count_signal(int signal)
{
    own_signals++;
}

/* Prints what a sampler could disturb: sleeps, descriptors and handlers. */
static void surroundings(void)
{
    int interrupted = 0, handled = 0;
#pragma omp parallel reduction(+ : interrupted)
    for (int round = 0; round < 300; round++) {
        BURN(0.3);
        interrupted += nanosleep(&(struct timespec){0, 50000}, NULL) != 0;
    }
    for (int signal = 1; signal < 32; signal++) {
        struct sigaction action;
        handled += !sigaction(signal, NULL, &action) && action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
    }
    signal(SIGURG, count_signal);
    usleep(200000);
    own_signals = 0;
    BURN(50);
    printf("%d interrupted, %d handled, %d signals\n", interrupted, handled, own_signals);
}

static void *burn_apart(void *unused)
{
#pragma pomp inst begin(apart)
    BURN(60); /* own thread */
#pragma pomp inst end(apart)
    return NULL;
}

static void comings_and_goings(void)
{
    pthread_t thread;
    if (!fork()) {
        burn_apart(NULL);
        exit(0);
    }
    wait(NULL);
    for (int round = 0; round < 2; round++) {
        pthread_create(&thread, NULL, burn_apart, NULL);
        pthread_join(thread, NULL);
    }
    pthread_create(&thread, NULL, burn_apart, NULL);
    pthread_exit(NULL);
}

static void switched_off(void)
{
#pragma pomp inst off
    BURN(100); /* off */
#pragma pomp inst on
    BURN(100); /* on */
}

#define SCENARIO(name) if (!strcmp(words[1], #name)) name()

int main(int count, char **words)
{
    SCENARIO(lines); SCENARIO(holder); SCENARIO(alternating); SCENARIO(allocating); SCENARIO(printing);
    SCENARIO(faulting); SCENARIO(spinning); SCENARIO(chasing); SCENARIO(killed); SCENARIO(surroundings);
    SCENARIO(comings_and_goings); SCENARIO(switched_off); SCENARIO(locking); SCENARIO(steady);
}
