/* The probes of tasks.c. `stack` is the STACK_DEPTH of the probe that the program called. */
#pragma once

#include "state.h"

HIDDEN void opy_task_begin(uint64_t id, Text descriptor, uintptr_t stack);
HIDDEN void opy_task_resume(uint64_t id, uintptr_t stack);
HIDDEN void opy_iteration_begin(uint64_t id, uintptr_t stack);
HIDDEN bool opy_is_another_tasks(Thread *thread, uint64_t id, uintptr_t stack);
