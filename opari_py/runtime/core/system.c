/* Files. None stays open: the program may close, reuse or count descriptors. */
#include "system.h"
#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static int read_into(int file, void *data)
{
    struct iovec *rest = data;
    for (ssize_t count; (count = read(file, rest->iov_base, rest->iov_len));) {
        if (count > 0)
            *rest = (struct iovec){(char *)rest->iov_base + count, rest->iov_len - (size_t)count};
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

/* Reads as much as fits, and adds a NUL. Returns the length, or -1. */
ssize_t opy_read_file(const char *path, char *buffer, size_t capacity)
{
    struct iovec rest = {buffer, capacity - 1};
    errno = opari_py_use_file(path, O_RDONLY, read_into, &rest);
    *(char *)rest.iov_base = '\0';
    return errno ? -1 : (char *)rest.iov_base - buffer;
}

/* Writes one part; zeros if it has no bytes. */
static int write_part(int file, struct iovec part, uint64_t offset)
{
    char *zeros = opy_core->zeros;
    /* Writing past the limit would raise SIGXFSZ. */
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur != RLIM_INFINITY && offset + part.iov_len > limit.rlim_cur)
        return EFBIG;
    for (size_t done = 0; done < part.iov_len;) {
        size_t left = part.iov_len - done;
        size_t size = part.iov_base || left < sizeof opy_core->zeros ? left : sizeof opy_core->zeros;
        ssize_t count = pwrite(file, part.iov_base ? (char *)part.iov_base + done : zeros, size, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return count ? errno : ENOSPC;
    }
    return 0;
}

int opy_write_part(int file, void *bytes, uint64_t size, uint64_t offset)
{
    return write_part(file, (struct iovec){bytes, size}, offset);
}

typedef struct {
    struct iovec part;
    uint64_t offset;
} Writing;

static int write_into(int file, void *data)
{
    const Writing *writing = data;
    return write_part(file, writing->part, writing->offset);
}

/* Writes into an existing file. Returns 0 or an errno value. */
int opy_write_at(const char *path, void *bytes, uint64_t size, uint64_t offset)
{
    return opari_py_use_file(path, O_WRONLY | O_NOFOLLOW, write_into, &(Writing){{bytes, size}, offset});
}

static int map_shared(int file, void *data)
{
    Mapping *mapping = data;
    mapping->start = mmap(NULL, mapping->size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)mapping->offset);
    return 0;
}

/* Maps a new part of a file, written first: a store into a hole on a full disk would raise SIGBUS. Returns null with
 * `error` 0 if there is room but the file system cannot map. */
void *opy_map_new(const char *path, uint64_t size, uint64_t offset, int *error)
{
    Mapping mapping = {.path = path, .size = size, .offset = offset, .start = MAP_FAILED};
    if (!(*error = opy_write_at(path, NULL, size, offset)))
        *error = opari_py_use_file(path, O_RDWR | O_NOFOLLOW, map_shared, &mapping);
    if (*error || mapping.start == MAP_FAILED)
        return NULL;
    Recording *recording = &opy_core->recording;
    Mapping *kept = *recording->place.folder ? opari_py_allocate(sizeof *kept) : NULL;
    if (kept) {
        *kept = mapping;
        kept->next = __atomic_exchange_n(&recording->mappings, kept, __ATOMIC_ACQ_REL);
    }
    return mapping.start;
}

typedef struct {
    bool (*is_last)(const char *line, void *data);
    void *data;
} LineReader;

static int read_lines(int file, void *data)
{
    const LineReader *reader = data;
    char block[256], line[320];
    size_t length = 0;
    for (ssize_t count; (count = read(file, block, sizeof block)) > 0;) {
        for (ssize_t i = 0; i < count; i++) {
            line[length] = block[i] == '\n' ? '\0' : block[i];
            if (block[i] == '\n' && reader->is_last(line, reader->data))
                return 0;
            length = block[i] == '\n' ? 0 : length + (length < sizeof line - 1);
        }
    }
    return 0;
}

/* Until `is_last` returns true. A long line is cut short. It does without stdio, which would call the program's malloc. */
void opy_each_line(const char *path, bool (*is_last)(const char *line, void *data), void *data)
{
    opari_py_use_file(path, O_RDONLY, read_lines, &(LineReader){is_last, data});
}

/* A number from a `stat` file under /proc. */
bool opy_stat_field(const char *path, StatField wanted, uint64_t *value)
{
    char status[640];
    const char *field = opy_read_file(path, status, sizeof status) > 0 ? strrchr(status, ')') : NULL;
    for (int number = 2; field && number < (int)wanted; number++)
        field = strchr(field + 1, ' ');
    if (field)
        *value = strtoull(field, NULL, 10);
    return field != NULL;
}

/* A process's parent and its start time, which with the pid names it for as long as the machine is up. */
bool opy_process_status(pid_t pid, pid_t *parent, uint64_t *birth)
{
    char path[64];
    uint64_t parent_id;
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    if (!opy_stat_field(path, STAT_PARENT, &parent_id))
        return false;
    *parent = (pid_t)parent_id;
    return opy_stat_field(path, STAT_BIRTH, birth);
}
