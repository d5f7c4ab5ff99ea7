/* Reading, writing and mapping files without keeping them open. */
#pragma once

#include "state.h"

#include <sys/uio.h>

HIDDEN ssize_t opy_read_file(const char *path, char *buffer, size_t capacity);
HIDDEN int opy_write_part(int file, void *bytes, uint64_t size, uint64_t offset);
HIDDEN int opy_write_at(const char *path, void *bytes, uint64_t size, uint64_t offset);
HIDDEN void *opy_map_new(const char *path, uint64_t size, uint64_t offset, int *error);
HIDDEN void opy_each_line(const char *path, bool (*is_last)(const char *line, void *data), void *data);
/* As proc(5) numbers them. */
typedef enum { STAT_PARENT = 4, STAT_THREADS = 20, STAT_BIRTH = 22, STAT_LAST_CORE = 39 } StatField;
HIDDEN bool opy_stat_field(const char *path, StatField wanted, uint64_t *value);
HIDDEN bool opy_process_status(pid_t pid, pid_t *parent, uint64_t *birth);
