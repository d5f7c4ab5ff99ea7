/* Which run the process belongs to, and the name of its profile there. */
#pragma once

#include "state.h"

HIDDEN void opy_choose_run(void);
HIDDEN const char *opy_launcher_name(void);
HIDDEN void opy_launcher_rank(int32_t *rank, int32_t *ranks);
HIDDEN int opy_make_parents(char *path);
HIDDEN int opy_create_in(const char *folder, char *path, size_t capacity, const char *host, uint64_t first_number);
HIDDEN int opy_create_profile(char *path, size_t capacity, const char *host);
