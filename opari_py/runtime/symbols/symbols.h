/* Names and descriptors for code that is known only by its address. */
#ifndef OPARI_PY_SYMBOLS_H
#define OPARI_PY_SYMBOLS_H

#include "../include/opari_py_prelude.h"

#define LONGEST_NAME 2048
#define ID_BITS ((UINT64_C(1) << 48) - 1)

/* A function as its module's symbol table has it. */
typedef struct {
    const char *name;   /* null if the module is stripped */
    const char *source; /* of a static function; else empty */
    const char *module;
    uint64_t offset;
    uint64_t modified; /* of the module's file, in seconds */
    unsigned line;     /* in `source`, where something other than the table has told it */
} Symbol;

/* A mapped part of a module. `module` is empty for the program itself. */
typedef struct {
    uintptr_t start, size, base;
    const char *module;
} LoadedSegment;

/* False for a library that is part of the program. */
static inline bool is_in_shared_library(const LoadedSegment *code, const void *address)
{
    return (uintptr_t)address - code->start < code->size && *code->module;
}

/* How a describer uses its scratch memory. */
typedef struct {
    char function[LONGEST_NAME], file[LONGEST_NAME];
    char text[4 * LONGEST_NAME + 256];
} Description;
_Static_assert(sizeof(Description) <= OPARI_PY_SCRATCH_SIZE, "a description fits in the scratch memory");

#pragma GCC visibility push(hidden)

/* symbols.c */
LoadedSegment opy_segment_at(const void *address); /* of size 0 if there is none */
Symbol opy_symbol_at(const void *address);
Symbol opy_symbol_around(const void *address);

/* describing.c. `kind` is `group|construct|`. */
void opy_name_function(char *name, size_t capacity, const Symbol *symbol);
const char *opy_describe_code(Description *description, const char *kind, const char *name, const char *function,
                              const char *flags, const Symbol *symbol);

#pragma GCC visibility pop

#endif
