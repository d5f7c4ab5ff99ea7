/* What the runtime's own sources include first, in the core and in adapters. It is no part of the interface. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Protected: each library calls its own copy directly, and that copy sees the library's OpenMP. */
#pragma GCC visibility push(protected)
#include "opari_py_adapter.h"
#include "opari_py_support.h"
#pragma GCC visibility pop

#define HIDDEN __attribute__((visibility("hidden")))
#define HOT static inline __attribute__((always_inline))
/* Not `cold`: with that GCC moves the end of the usual path out of line as well. */
#define COLD __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)
