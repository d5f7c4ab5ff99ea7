#include "probes.h"
#include <omp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

static void on_term(int signal)
{
    printf("handled %d\n", signal);
    exit(5);
}

static void end_by(const char *way)
{
    if (!strcmp(way, "handler"))
        signal(SIGTERM, on_term), raise(SIGTERM);
    if (!strcmp(way, "crash"))
        *(volatile int *)8 = 0;
    if (!strcmp(way, "abort"))
        abort();
    if (!strcmp(way, "_exit"))
        _exit(4);
    raise(!strcmp(way, "term") ? SIGTERM : SIGKILL);
}

static void dies(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int i = 0; i < 1000; i++)
        REGION(1, "done", )
    PARALLEL(2, "team", num_threads(2), REGION(3, "stuck", PRAGMA(omp barrier) omp_get_thread_num() ? pause_ms(60000) : end_by(arguments[2])))
}

static void hangs(void)
{
    REGION(1, "stuck", puts("in"); fflush(stdout); pause_ms(60000))
}

static void busy(void)
{
    puts("in");
    fflush(stdout);
    PARALLEL(1, "team", num_threads(2), for (;;) REGION(2, "spin", ))
}

static void exits_in_handler(void)
{
    signal(SIGALRM, on_term);
    REGION(1, "first", ualarm(20000, 0))
    for (;;)
        REGION(2, "spin", )
}

static void once(void)
{
    REGION(1, "once", )
}

static void family(void)
{
    char command[4096];
    opari_py_enter(USER(2, "parent"));
    once();
    if (!fork()) {
        once();
        opari_py_exit(2);
        exit(0);
    }
    if (!fork())
        _exit(0);
    while (wait(NULL) > 0)
        continue;
    snprintf(command, sizeof command, "cd / && '%s' once", arguments[0]);
    if (system(command))
        exit(1);
    opari_py_exit(2);
}

static void replaced(void)
{
    once();
    execl(arguments[0], arguments[0], "once", NULL);
}

static void *keep_registering(void *unused)
{
    for (int id = 10; id < 3000; id++) {
        opari_py_enter(id, DESCRIBE(10, "user", "user", "new", ""));
        opari_py_exit(id);
    }
    return unused;
}

static void *keep_forking(void *number)
{
    for (int i = 0; !number && i < 20; i++) {
        if (!fork())
            once(), exit(0);
        wait(NULL);
    }
    return number ? keep_registering(NULL) : NULL;
}

static void forks_under_load(void)
{
    in_threads(3, keep_forking);
}

static void cramped(void)
{
    rlim_t limit = (rlim_t)atol(arguments[2]);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, limit});
    for (int i = 0; i < 100000; i++)
        once();
    keep_registering(NULL);
    puts("result");
}

SCENARIOS(CASE(dies), CASE(hangs), CASE(busy), CASE(once), CASE(family), CASE(replaced), CASE(forks_under_load),
          CASE(exits_in_handler), CASE(cramped))
