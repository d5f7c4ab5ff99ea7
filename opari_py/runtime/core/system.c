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

/* Writes one part; zeros if it has no bytes. */
static int write_part(int file, struct iovec part, uint64_t offset)
{
    static char zeros[65536];
    /* Writing past the limit would raise SIGXFSZ. */
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur != RLIM_INFINITY && offset + part.iov_len > limit.rlim_cur)
        return EFBIG;
    for (size_t done = 0; done < part.iov_len;) {
        size_t size = part.iov_base || part.iov_len - done < sizeof zeros ? part.iov_len - done : sizeof zeros;
        ssize_t count = pwrite(file, part.iov_base ? (char *)part.iov_base + done : zeros, size, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return count ? errno : ENOSPC;
    }
    return 0;
}

/* Writes into an existing file. Returns 0 or an errno value. */
int opy_write_parts(const char *path, const struct iovec *parts, int count, uint64_t offset)
{
    int file = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    if (file < 0)
        return errno;
    int error = 0;
    for (int i = 0; i < count && !error; offset += parts[i++].iov_len)
        error = write_part(file, parts[i], offset);
    /* A network file system reports a full disk only now. */
    if (close(file) && !error && errno != EINTR)
        error = errno;
    return error;
}

int opy_write_at(const char *path, void *bytes, uint64_t size, uint64_t offset)
{
    return opy_write_parts(path, &(struct iovec){bytes, size}, 1, offset);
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
