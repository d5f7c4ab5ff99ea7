/* The small library that `run --libraries` preloads into every process. */
#pragma once

#include "../libraries/entries.h"

#include <dlfcn.h>

/* A module that has just been loaded. */
typedef struct {
    LoadedModule image;
    struct link_map *map;
} Module;

#pragma GCC visibility push(hidden)

/* scopes.c */
void opp_note_first_modules(struct link_map *any);
bool opp_find_module(const void *address, Module *module);
bool opp_are_in_one_module(AnyEntry first, AnyEntry second);
const char *opp_version_of(const Module *module, size_t symbol);
AnyEntry opp_lazy_binding(const Module *module, const char *name, const char *version, bool *is_uncertain);
AnyEntry opp_function_beside(const Module *module, const char *name, AnyEntry neighbour);

#pragma GCC visibility pop
