/* Opens a file for as long as it is used, even if the program holds every descriptor that it may have. */
#include "state.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#define HELPER_STACK (64 * 1024)
/* A thread with a copy of the table of descriptors. Its caller sleeps until it has ended, and lends it its TLS. */
#define HELPER_FLAGS (CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK)

typedef struct {
    const char *path;
    int flags;
    int (*use)(int file, void *data);
    void *data;
    int error;
} Errand;

/* False if the file could not be opened. */
static bool run_errand(Errand *errand)
{
    int file = open(errand->path, errand->flags | O_CLOEXEC, 0666);
    errand->error = file < 0 ? errno : errand->use ? errand->use(file, errand->data) : 0;
    /* A network file system reports a full disk only now. */
    if (file >= 0 && close(file) && !errand->error && errno != EINTR)
        errand->error = errno;
    return file >= 0;
}

static int run_errand_in_helper(void *errand)
{
    close(STDIN_FILENO); /* in the copy: the program's stays open */
    run_errand(errand);
    return 0;
}

static COLD void send_helper(Errand *errand)
{
    char *stack = mmap(NULL, HELPER_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return;
    /* None of the program's handlers may run on the helper, which inherits this mask. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    clone(run_errand_in_helper, stack + HELPER_STACK, HELPER_FLAGS, errand);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    munmap(stack, HELPER_STACK);
}

int opari_py_use_file(const char *path, int flags, int (*use)(int file, void *data), void *data)
{
    Errand errand = {path, flags, use, data, 0};
    if (!run_errand(&errand) && errand.error == EMFILE)
        send_helper(&errand);
    return errand.error;
}
