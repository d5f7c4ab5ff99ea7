/* Warnings. They go to the standard error that the process started with, and to no file that has taken its number.
 *
 * No copy of that descriptor is kept, since whoever reads it would then wait for a daemon that has closed its own.
 */
#include "warnings.h"
#include "process.h"
#include "store.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_MESSAGE 1024
/* Where a program may have put its standard error aside. */
#define DESCRIPTORS_SEARCHED 1024

struct Warning {
    Warning *next;
    char message[LONGEST_MESSAGE], line[LONGEST_MESSAGE + 128];
};

void opy_remember_standard_error(Core *core)
{
    struct stat status;
    /* One that closes on exec was not inherited: the program has opened it before loading us. */
    if (fcntl(STDERR_FILENO, F_GETFD) || fstat(STDERR_FILENO, &status))
        return;
    core->standard_error.device = status.st_dev;
    core->standard_error.inode = status.st_ino;
    char *path = core->standard_error.path;
    if (readlink("/proc/self/fd/2", path, PATH_MAX - 1) < 0 || *path != '/')
        *path = '\0';
}

static bool is_standard_error(const struct stat *status)
{
    return status->st_dev == opy_core->standard_error.device && status->st_ino == opy_core->standard_error.inode;
}

/* A pipe without a reader, a file at its size limit or a terminal in other hands would signal the program. */
static bool write_without_signals(int file, const char *line)
{
    sigset_t blocked, before, pending;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    sigpending(&pending);
    ssize_t count;
    while ((count = write(file, line, strlen(line))) < 0 && errno == EINTR)
        continue;
    int raised = count >= 0 ? 0 : errno == EPIPE ? SIGPIPE : errno == EFBIG ? SIGXFSZ : 0;
    if (raised && !sigismember(&pending, raised)) {
        sigemptyset(&blocked);
        sigaddset(&blocked, raised);
        sigtimedwait(&blocked, NULL, &(struct timespec){0, 0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return count >= 0;
}

/* Returns 0 if the file is the standard error and has taken the line. */
static int write_warning(int file, void *line)
{
    struct stat status;
    return !fstat(file, &status) && is_standard_error(&status) && write_without_signals(file, line) ? 0 : EBADF;
}

static bool deliver(char *line)
{
    if (!write_warning(STDERR_FILENO, line))
        return true;
    for (int file = 0; file < DESCRIPTORS_SEARCHED; file++) {
        if (file != STDERR_FILENO && !write_warning(file, line))
            return true;
    }
    const char *path = opy_core->standard_error.path;
    struct stat status;
    return !stat(path, &status) && is_standard_error(&status) &&
           !opari_py_use_file(path, O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK, write_warning, line);
}

void opari_py_warn(const char *code, const char *format, ...)
{
    Warning *warning = opari_py_allocate(sizeof *warning);
    if (!warning)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning->message, sizeof warning->message, format, arguments);
    va_end(arguments);
    snprintf(warning->line, sizeof warning->line, "opari-py: warning: %s [%s]\n", warning->message, code);
    if (deliver(warning->line))
        return;
    snprintf(warning->line, sizeof warning->line, "warning %s %s", code, warning->message);
    Warning **unsaid = &opy_core->recording.unsaid;
    warning->next = LOAD(*unsaid);
    while (!__atomic_compare_exchange_n(unsaid, &warning->next, warning, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
}

/* Leaves what could not be said to the report. It wants the recording's lock. */
void opy_store_warnings(void)
{
    Warning *warning = __atomic_exchange_n(&opy_core->recording.unsaid, NULL, __ATOMIC_ACQUIRE);
    for (; warning; warning = warning->next)
        opy_store_text(TAG_NOTE, 0, warning->line, strlen(warning->line));
}
