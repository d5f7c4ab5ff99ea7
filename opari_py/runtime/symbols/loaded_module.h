/* The imports of a loaded program or library, and how to point one elsewhere. */
#pragma once

#include "../include/opari_py_prelude.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

/* Where an import is one pointer, described by a relocation with an addend. */
#if defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__) || defined(__riscv) || _CALL_ELF + 0 == 2)
#define KNOWS_IMPORTS true
#else
#define KNOWS_IMPORTS false
#endif

typedef void (*AnyEntry)(void);

typedef struct {
    uintptr_t base;
    uintptr_t from, to;                     /* all its segments */
    uintptr_t read_only_from, read_only_to; /* whole pages, which the loader protects once it has filled them */
    const ElfW(Dyn) *dynamic;
} LoadedModule;

static inline LoadedModule loaded_module(const ElfW(Ehdr) *header)
{
    LoadedModule module = {.from = (uintptr_t)header};
    const ElfW(Phdr) *segments = (const void *)((uintptr_t)header + header->e_phoff);
    uintptr_t page_mask = -(uintptr_t)sysconf(_SC_PAGESIZE);
    for (const ElfW(Phdr) *segment = segments; segment < segments + header->e_phnum; segment++) {
        if (segment->p_type == PT_LOAD && !segment->p_offset)
            module.base = (uintptr_t)header - segment->p_vaddr;
    }
    for (const ElfW(Phdr) *segment = segments; segment < segments + header->e_phnum; segment++) {
        uintptr_t start = module.base + segment->p_vaddr;
        if (segment->p_type == PT_LOAD)
            module.to = start + segment->p_memsz;
        if (segment->p_type == PT_DYNAMIC)
            module.dynamic = (const void *)start;
        if (segment->p_type == PT_GNU_RELRO) {
            module.read_only_from = start & page_mask;
            module.read_only_to = (start + segment->p_memsz) & page_mask;
        }
    }
    return module;
}

static inline uintptr_t dynamic_value(const LoadedModule *module, int tag)
{
    const ElfW(Dyn) *entry = module->dynamic;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* Some loaders add the base in place, and some do not. */
static inline const void *dynamic_table(const LoadedModule *module, int tag)
{
    uintptr_t address = dynamic_value(module, tag);
    return (const void *)(address < module->base ? address + module->base : address);
}

static inline void overwrite(const LoadedModule *module, AnyEntry *import, AnyEntry hook)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    uintptr_t page = (uintptr_t)import & -page_size;
    bool is_read_only = module->read_only_from <= page && page < module->read_only_to;
    if (is_read_only && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE))
        return;
    STORE(*import, hook);
    if (is_read_only)
        mprotect((void *)page, page_size, PROT_READ);
}
