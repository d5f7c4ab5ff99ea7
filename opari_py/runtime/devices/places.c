/* Regions for constructs and calls that have no probe. The reader finds their lines in the debug information. */
#include "../core/frames.h"
#include "../symbols/symbols.h"
#include "devices.h"

#include <link.h>
#include <stdio.h>

typedef struct {
    uint64_t id;
} Place;

/* The id comes from the module and the offset in it, so it is the same in every process. */
static COLD uint64_t add_place(Thread *thread, const char *return_address, const char *group, const char *construct,
                               const char *flags)
{
    Description *description = opy_description(thread);
    if (!description)
        return 0;
    Symbol symbol = return_address ? opy_symbol_around(return_address - 1) : (Symbol){.source = "", .module = ""};
    char kind[128], *file = description->file, *function = description->function;
    *function = '\0';
    snprintf(kind, sizeof kind, "%s|%s|", group, construct);
    /* A library routine is given no location. */
    bool is_directive = return_address && strncmp(construct, "omp_", strlen("omp_")) && !strstr(construct, "routine");
    if (is_directive && (symbol.line = opd_call_site(return_address, file, function, LONGEST_NAME)))
        symbol.source = file;
    else if (symbol.name)
        opy_name_function(function, LONGEST_NAME, &symbol);
    /* What follows a dot is the compiler's name for a part of the function. */
    function[strcspn(function, ".")] = '\0';
    uint64_t hash = opy_hash(opy_hash(symbol.offset, symbol.module, strlen(symbol.module)), kind, strlen(kind));
    uint64_t id = OPARI_PY_ID_TOOL | ((hash ^ hash >> 48) & ID_BITS);
    return slot_of(thread, id, opy_describe_code(description, kind, construct, function, flags, &symbol)) ? id : 0;
}

/* Returns an id that probes may use without a descriptor, or 0. `construct` must be a literal. */
uint64_t opd_region_at(const void *return_address, const char *group, const char *construct, const char *flags)
{
    Thread *thread = claim_caller();
    if (!thread)
        return 0;
    Place *place = opy_table_get(&thread->functions, (uintptr_t)return_address, (uintptr_t)construct);
    if (UNLIKELY(!place) && (place = opy_allocate(sizeof *place))) {
        Saved saved = opy_save();
        place->id = add_place(thread, return_address, group, construct, flags);
        opy_table_put(&thread->functions, (uintptr_t)return_address, (uintptr_t)construct, place);
        opy_restore(saved);
    }
    release(thread);
    return place ? place->id : 0;
}

/* Counts a visit to a region of opd_region_at's, and returns its node. */
Origin opd_visit(uint64_t id)
{
    const Thread *thread = opy_known_thread();
    const Slot *slot = id && thread && !LOAD(opy_core->off) ? known_slot(thread, id) : NULL;
    if (slot)
        opy_count(id, NO_TEXT);
    return slot && slot->node ? (Origin){slot->node->cell, slot->node->path} : (Origin){0, 0};
}

static int widen_to_segment(struct dl_phdr_info *loaded, size_t size, void *data)
{
    (void)size;
    Segment *found = data;
    for (int i = 0; i < loaded->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &loaded->dlpi_phdr[i];
        uintptr_t start = loaded->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && found->start - start < segment->p_memsz) {
            *found = (Segment){start, *loaded->dlpi_name ? segment->p_memsz : 0};
            return 1;
        }
    }
    return 0;
}

/* The code of the shared library that holds the address. It is empty for a library that is part of the program. */
Segment opd_library_at(const void *address)
{
    Segment found = {(uintptr_t)address, 0};
    dl_iterate_phdr(widen_to_segment, &found);
    return found;
}
