/* Programs that leave the runtime little to work with: descriptors, a standard error, stack. */
#include "probes.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

static void visit(void)
{
    REGION(1, "visit", )
}

/* The data file gets the number 2. With an argument, the standard error is put aside first. */
static void reuses_standard_error(void)
{
    if (arguments[2])
        dup(STDERR_FILENO);
    close(STDERR_FILENO);
    int data = open("data", O_WRONLY | O_CREAT, 0666);
    visit();
    dprintf(data, "%d\n", data);
}

static int take_all_descriptors(int file)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
    int count = 0;
    while (dup(file) >= 0)
        count++;
    return count;
}

/* Enough regions and events for both files to grow. */
static void holds_all_descriptors(void)
{
    take_all_descriptors(STDIN_FILENO);
    for (uint64_t id = 10; id < 510; id++) {
        opari_py_enter(id, "user|user|many|work|src/case.c|1|1|");
        visit();
        opari_py_exit(id);
    }
    printf("%d %d\n", fcntl(STDIN_FILENO, F_GETFD), dup(STDIN_FILENO));
    fflush(stdout);
    if (arguments[2])
        raise(SIGKILL);
}

static void may_open_nothing_at_first(void)
{
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max});
    visit();
    setrlimit(RLIMIT_NOFILE, &usual);
    visit();
}

/* Every number, a counter's too, comes to stand for one file of the program's. */
static void replaces_all_descriptors(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
    visit();
    for (int file = 3; file < 64; file++)
        close(file);
    int data = open(arguments[0], O_RDONLY);
    take_all_descriptors(data);
    visit();
    printf("%ld\n", (long)lseek(data, 0, SEEK_CUR));
}

#define PAINT 0xa5
#define STACK_SIZE (256 * 1024)

static __attribute__((no_instrument_function)) void *descend(void *top)
{
    *(char **)top = __builtin_frame_address(0);
    for (int i = 0; i < 1000; i++)
        visit();
    return NULL;
}

/* Prints how many bytes of a thread's stack the process's first probes take. */
static __attribute__((no_instrument_function)) void stack_depth(void)
{
    char *stack = memset(aligned_alloc(4096, STACK_SIZE), PAINT, STACK_SIZE), *top;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK_SIZE);
    pthread_create(&thread, &attributes, descend, &top);
    pthread_join(thread, NULL);
    while (*stack == (char)PAINT)
        stack++;
    printf("%td\n", top - stack);
}

__attribute__((no_instrument_function)) int main(int, char **);
SCENARIOS(CASE(reuses_standard_error), CASE(holds_all_descriptors), CASE(may_open_nothing_at_first),
          CASE(replaces_all_descriptors), CASE(stack_depth), CASE(visit))
