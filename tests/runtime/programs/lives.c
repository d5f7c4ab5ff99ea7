/* Threads that start and end around the adapter of lifetimes.c. */
#include "probes.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/wait.h>

static pthread_barrier_t meeting;

static void *work(void *unused)
{
    errno = 0;
    REGION(1, "work", dprintf(STDOUT_FILENO, errno ? "errno\n" : "work\n"))
    return unused;
}

static void *work_and_linger(void *unused)
{
    work(unused);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return unused;
}

static void *idle(void *unused)
{
    return unused;
}

static void in_turn(void)
{
    work(NULL);
    in_threads(1, work);
    in_threads(1, idle);
    in_threads(1, work);
}

static void forked(void)
{
    work(NULL);
    if (!fork()) {
        work(NULL);
        in_threads(1, work);
        exit(0);
    }
    wait(NULL);
}

static pthread_t start_lingering(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work_and_linger, NULL);
    pthread_barrier_wait(&meeting);
    return thread;
}

static void end_lingering(pthread_t thread)
{
    pthread_barrier_wait(&meeting);
    pthread_join(thread, NULL);
}

/* One thread is older than the adapter, one lives within its time, one outlives it, and one comes after it. */
static void plugged(void)
{
    pthread_barrier_init(&meeting, NULL, 2);
    pthread_t older = start_lingering();
    void *adapter = dlopen(arguments[2], RTLD_NOW);
    end_lingering(older);
    in_threads(1, work);
    pthread_t outliving = start_lingering();
    dlclose(adapter);
    if (dlopen(arguments[2], RTLD_NOW | RTLD_NOLOAD))
        exit(1);
    end_lingering(outliving);
    in_threads(1, work);
}

static void *load_and_unload(void *unused)
{
    for (int round = 0; round < 30; round++)
        dlclose(dlopen(arguments[2], RTLD_NOW));
    return unused;
}

static void *work_and_stay(void *unused)
{
    work(unused);
    pthread_barrier_wait(&meeting);
    return unused;
}

/* Threads start while the adapter comes and goes. */
static void crowded(void)
{
    enum { THREADS = 60 };
    pthread_t threads[THREADS], loader;
    pthread_barrier_init(&meeting, NULL, THREADS + 1);
    pthread_create(&loader, NULL, load_and_unload, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work_and_stay, NULL);
    pthread_join(loader, NULL);
    pthread_barrier_wait(&meeting);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

SCENARIOS(CASE(in_turn), CASE(forked), CASE(plugged), CASE(crowded))
