#ifndef OPARI_PY_SYMBOLS_H
#define OPARI_PY_SYMBOLS_H

#include "../core/core.h"

/* A function as its module's symbol table has it. */
typedef struct {
    const char *name;   /* null if the module is stripped */
    const char *source; /* of a static function; else empty */
    const char *module;
    uint64_t offset;
    uint64_t modified; /* of the module's file, in seconds */
} Symbol;

__attribute__((visibility("hidden"))) Symbol opy_symbol_at(const void *address);

#endif
