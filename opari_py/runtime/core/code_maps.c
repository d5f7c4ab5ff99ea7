/* Which module holds an address. */
#include "callers.h"

#include <link.h>

typedef struct {
    uintptr_t address;
    CodeMap map;
} MapSearch;

static int search_module(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    MapSearch *search = data;
    CodeMap map = {.bias = module->dlpi_addr};
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME)
            map.frame_index = (const uint8_t *)start;
        if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz) {
            map.name = module->dlpi_name;
            map.segment_start = start;
            map.segment_end = segment->p_flags & PF_R ? start + segment->p_memsz : start;
        }
    }
    if (map.name)
        search->map = map;
    return map.name != NULL;
}

CodeMap opy_code_map(uintptr_t address)
{
    MapSearch search = {.address = address};
    dl_iterate_phdr(search_module, &search);
    return search.map;
}
