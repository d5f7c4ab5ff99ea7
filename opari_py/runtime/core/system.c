/* Files. None stays open: the program may close, reuse or count descriptors. */
#include "core.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Reads as much as fits, and adds a NUL. Returns the length, or -1. */
ssize_t opy_read_file(const char *path, char *buffer, size_t capacity)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return -1;
    size_t length = 0;
    ssize_t count;
    while ((count = read(file, buffer + length, capacity - 1 - length)) > 0 || (count < 0 && errno == EINTR))
        length += count > 0 ? (size_t)count : 0;
    int error = errno;
    close(file);
    errno = error;
    buffer[length] = '\0';
    return count < 0 ? -1 : (ssize_t)length;
}

/* Writes into an existing file; zeros if `bytes` is null. Returns 0 or an errno value. */
int opy_write_at(const char *path, const void *bytes, uint64_t size, uint64_t offset)
{
    static char zeros[65536];
    /* Writing past the limit would raise SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY && offset + size > limit.rlim_cur)
        return EFBIG;
    int file = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    if (file < 0)
        return errno;
    int error = 0;
    for (uint64_t done = 0; done < size && !error;) {
        size_t part = bytes || size - done < sizeof zeros ? size - done : sizeof zeros;
        ssize_t count = pwrite(file, bytes ? (const char *)bytes + done : zeros, part, (off_t)(offset + done));
        if (count > 0)
            done += (uint64_t)count;
        else if (count == 0 || errno != EINTR)
            error = count ? errno : ENOSPC;
    }
    /* A network file system reports a full disk only now. */
    if (close(file) && !error && errno != EINTR)
        error = errno;
    return error;
}

/* Maps a new part of a file, written first: a store into a hole on a full disk would raise SIGBUS. Returns null with
 * `error` 0 if there is room but the file system cannot map. */
void *opy_map_new(const char *path, uint64_t size, uint64_t offset, int *error)
{
    if ((*error = opy_write_at(path, NULL, size, offset)))
        return NULL;
    int file = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (file < 0) {
        *error = errno;
        return NULL;
    }
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
    close(file);
    return start == MAP_FAILED ? NULL : start;
}

/* A process's parent and its start time, which with the pid names it for as long as the machine is up. */
bool opy_process_status(pid_t pid, pid_t *parent, uint64_t *birth)
{
    enum { PARENT_FIELD = 4, BIRTH_FIELD = 22 };
    char path[64], status[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    const char *field = opy_read_file(path, status, sizeof status) > 0 ? strrchr(status, ')') : NULL;
    for (int number = 3; field && (field = strchr(field + 1, ' ')); number++) {
        if (number == PARENT_FIELD)
            *parent = (pid_t)atoi(field);
        if (number == BIRTH_FIELD) {
            *birth = strtoull(field, NULL, 10);
            return true;
        }
    }
    return false;
}
