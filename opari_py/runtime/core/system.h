/* Reading, writing and mapping files without keeping them open. */
#pragma once

#include "state.h"

#include <sys/uio.h>

HIDDEN ssize_t opy_read_file(const char *path, char *buffer, size_t capacity);
HIDDEN int opy_write_parts(const char *path, const struct iovec *parts, int count, uint64_t offset);
HIDDEN int opy_write_at(const char *path, void *bytes, uint64_t size, uint64_t offset);
HIDDEN void *opy_map_new(const char *path, uint64_t size, uint64_t offset, int *error);
HIDDEN bool opy_process_status(pid_t pid, pid_t *parent, uint64_t *birth);
