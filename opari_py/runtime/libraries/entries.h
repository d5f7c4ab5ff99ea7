/* What the library that measures offers to the one that is preloaded: stubs for the entry points of GCC's OpenMP. */
#pragma once

#include "../symbols/loaded_module.h"

/* A process may hold several OpenMP libraries, and a call does not say which one it means. So each entry point has
 * this many stubs, and a module's import is pointed at the one that leads to the function it was bound to. */
#define TARGETS 8

typedef struct {
    AnyEntry function; /* null while the stub is free */
    int (*thread_number)(void), (*team_size)(void);
} Target;

typedef struct {
    const char *name; /* null at the table's end */
    Target *targets;
    AnyEntry stubs[TARGETS];
} Entry;

typedef struct {
    const Entry *entries;
    void (*forget_addresses)(void);
    void (*warn)(const char *code, const char *format, ...);
} Measuring;

#define MEASURING_LIBRARY "libopari_py_libraries.so"
#define MEASURING_SYMBOL "opari_py_measuring"
