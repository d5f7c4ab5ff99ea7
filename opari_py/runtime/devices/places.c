/* Regions for constructs and calls that have no probe. The reader finds their lines in the debug information. */
#include "../symbols/symbols.h"
#include "devices.h"

#include <stdio.h>

typedef struct {
    const char *group, *construct, *flags;
} PlaceKind;

/* The id comes from the module and the offset in it, so it is the same in every process. */
static uint64_t describe_place(const void *address, const void *data, void *scratch, const char **descriptor)
{
    const PlaceKind *place = data;
    const char *return_address = address, *construct = place->construct, *flags = place->flags;
    Description *description = scratch;
    Symbol symbol = return_address ? opy_symbol_around(return_address - 1) : (Symbol){.source = "", .module = ""};
    char kind[128], *file = description->file, *function = description->function;
    *function = '\0';
    snprintf(kind, sizeof kind, "%s|%s|", place->group, construct);
    /* A library routine is given no location. */
    bool is_directive = return_address && !strstr(flags, "role=lock_") && !strstr(flags, "role=device_call");
    if (is_directive && (symbol.line = opd_call_site(return_address, file, function, LONGEST_NAME)))
        symbol.source = file;
    else if (symbol.name)
        opy_name_function(function, LONGEST_NAME, &symbol);
    /* What follows a dot is the compiler's name for a part of the function. */
    function[strcspn(function, ".")] = '\0';
    uint64_t hash = opari_py_hash(symbol.offset, symbol.module, strlen(symbol.module));
    hash = opari_py_hash(hash, kind, strlen(kind));
    *descriptor = opy_describe_code(description, kind, construct, function, flags, &symbol);
    return OPARI_PY_ID_TOOL | ((hash ^ hash >> 48) & ID_BITS);
}

/* Returns an id that probes may use without a descriptor, or 0. `construct` must be a literal. */
uint64_t opd_region_at(const void *return_address, const char *group, const char *construct, const char *flags)
{
    return opari_py_region_at(return_address, construct, describe_place, &(PlaceKind){group, construct, flags});
}
