#include "probes.h"
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

static void nothing(void)
{
}

/* Prints the least and the most that the inner region can have taken. */
static void timed(void)
{
    opari_py_enter(USER(1, "outer"));
    for (int i = 1; i <= 3; i++) {
        double before = now(), inside;
        REGION(2, "inner", inside = now(); pause_ms(10 * i); inside = now() - inside)
        printf("%.9f %.9f\n", inside, now() - before);
    }
    opari_py_exit(1);
}

static void unbalanced(void)
{
    opari_py_exit(7);
    opari_py_wait(7);
    opari_py_arrive(7);
    opari_py_join(7);
    opari_py_task_end(7);
    opari_py_enter(USER(1, "first"));
    opari_py_enter(USER(2, "second"));
    opari_py_exit(1);
    opari_py_exit(2);
    opari_py_count(3, DESCRIBE(3, "openmp", "cancel", "counted", "count"));
    opari_py_enter(USER(4, "unfinished"));
    pause_ms(30);
}

static void never_left(void)
{
    for (int i = 0; i < 3000000; i++)
        opari_py_enter(USER(1, "leak"));
}

static void descend(int depth)
{
    REGION(1, "down", if (depth) descend(depth - 1); else pause_ms(20))
}

static void deep(void)
{
    descend(9999);
}

static void switched(void)
{
    REGION(1, "on", opari_py_off(); descend(1); REGION(2, "off", ) pause_ms(20))
    REGION(2, "off", )
    opari_py_on();
    REGION(3, "again", )
}

static void suspended(void)
{
    opari_py_enter(USER(1, "generator"));
    for (int i = 0; i < 2; i++) {
        opari_py_suspend(1);
        REGION(2, "between", pause_ms(10))
        opari_py_resume(USER(1, "generator"));
        pause_ms(10);
    }
    opari_py_exit(1);
}

static void many_regions(void)
{
    char descriptor[600];
    for (int id = 1; id <= 5000; id++) {
        snprintf(descriptor, sizeof descriptor, "user|user|%0*d|work|src/case.c|%d|%d|", 1 + id % 400, id, id, id);
        opari_py_enter(id, descriptor);
        opari_py_exit(id);
    }
}

static void *visit(void *number)
{
    for (int i = 0; i < 1000; i++)
        REGION(1, "shared", REGION(2, "inside", opari_py_add(2, "bytes_sent", i % 3, 1)))
    opari_py_enter(USER(3, "last"));
    return number;
}

static void short_threads(void)
{
    for (int round = 0; round < 25; round++)
        in_threads(4, visit);
}

static opari_py_team *team;

static void *member(void *number)
{
    opari_py_team_begin(team, 1, (int)(long)number + 1, 3);
    REGION(2, "inside", )
    opari_py_arrive(1);
    return NULL;
}

static void explicit_team(void)
{
    for (int round = 0; round < 3; round++) {
        team = opari_py_team_fork(OMP(1, "parallel", "team"));
        opari_py_team_begin(team, 1, 0, 3);
        in_threads(2, member);
        pause_ms(20);
        opari_py_arrive(1);
        opari_py_join(1);
    }
}

static void undisturbed(void)
{
    int lowest = open("/dev/null", O_RDONLY);
    close(lowest);
    feclearexcept(FE_ALL_EXCEPT);
    errno = EDOM;
    many_regions();
    int error = errno, flags = fetestexcept(FE_ALL_EXCEPT);
    printf("%d %d %d\n", error == EDOM, flags, open("/dev/null", O_RDONLY) == lowest);
    for (int descriptor = 3; descriptor < 1024; descriptor++)
        close(descriptor);
    if (chdir("/") == 0)
        in_threads(4, visit);
}

static void on_alarm(int signal)
{
    REGION(2, "handler", (void)signal)
}

static void interrupted(void)
{
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (int i = 0; i < 2000000; i++)
        REGION(1, "loop", )
    signal(SIGALRM, SIG_IGN);
}

static void frequent(void)
{
    for (int i = 0; i < 1000000; i++) {
        REGION(1, "tiny", )
        opari_py_enter_waiting(OMP(2, "barrier", "barrier"));
        opari_py_exit(2);
    }
}

/* Prints the events that it traces: numbers of every length, and more labels than packing can remember. */
static void scattered(void)
{
    uint64_t random = 1;
    for (int i = 0; i < 10000; i++) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        opari_py_event event = {.kind = OPARI_PY_SEND, .detail = (uint16_t)(random >> 62), .peer = (int)(random >> 55),
                                .tag = i % 3 ? 0 : (int32_t)(random >> 32), .token = random >> i % 64};
        opari_py_trace(&event);
        printf("%d %d %d %lld\n", event.detail, event.peer, event.tag, (long long)event.token);
    }
}

static void growing(void)
{
    for (int i = 0; i < 400200; i++)
        REGION(1, "growing", if (i >= 400000) pause_ms(1))
}

static void counted(void)
{
    enum { PAGES = 500 };
    long page = sysconf(_SC_PAGESIZE);
    volatile char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, PAGES * page, MADV_NOHUGEPAGE);
    opari_py_enter(USER(1, "all"));
    REGION(2, "asleep", pause_ms(100))
    clock_t start = clock();
    REGION(3, "busy", while (clock() - start < CLOCKS_PER_SEC / 20) continue)
    REGION(4, "touching", for (int i = 0; i < PAGES; i++) memory[i * page] = 1)
}

static uint32_t asking;

static void *complete(void *unused)
{
    opari_py_add_at(asking, "kernel_ns", 0, 250000000);
    uint64_t end = opari_py_now();
    opari_py_trace(&(opari_py_event){.kind = OPARI_PY_KERNEL, .subject = asking, .tag = 4, .begin = end - 1000, .end = end});
    return unused;
}

static void adapter(void)
{
    opari_py_note("communicator 5 world");
    for (int i = 0; i < 20000; i++) {
        opari_py_enter(OPARI_PY_ID_MPI | 1, "mpi|mpi|MPI_Send|||0|0|");
        opari_py_add(OPARI_PY_ID_MPI | 1, "bytes_sent", i % 2, 8);
        opari_py_add(99, "bytes_sent", 0, 1000);
        opari_py_add(0, "peak_bytes", OPARI_PY_NO_KEY, i);
        opari_py_trace(&(opari_py_event){.kind = OPARI_PY_SEND, .subject = 5, .peer = -2, .tag = i, .size = 1ull << 40});
        opari_py_exit(OPARI_PY_ID_MPI | 1);
    }
    REGION(2, "target", asking = opari_py_here())
    in_threads(1, complete);
}

SCENARIOS(CASE(nothing), CASE(timed), CASE(unbalanced), CASE(never_left), CASE(deep), CASE(switched), CASE(suspended),
          CASE(many_regions), CASE(short_threads), CASE(explicit_team), CASE(undisturbed), CASE(interrupted),
          CASE(frequent), CASE(scattered), CASE(growing), CASE(counted), CASE(adapter))
