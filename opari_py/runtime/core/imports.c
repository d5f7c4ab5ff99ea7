/* Points this program's or library's imports of OpenMP entry points, and of jumps, at the hooks, as it is loaded.
 *
 * The linker's --wrap would do the same, but it hides the program's need of its OpenMP library, which --as-needed then
 * drops. This way the link is as it was, and where a hook cannot be placed the program only goes without it.
 */
#include "hooks.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

/* Where an import is one pointer, described by a relocation with an addend. */
#if defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__) || defined(__riscv) || _CALL_ELF + 0 == 2)
#define KNOWS_IMPORTS true
#else
#define KNOWS_IMPORTS false
#endif

/* Weak: an older C library has them in libdl, which every OpenMP library loads. */
#pragma weak dlsym
#pragma weak dlerror

extern const ElfW(Ehdr) __ehdr_start __attribute__((weak, visibility("hidden")));

typedef struct {
    uintptr_t base;
    uintptr_t read_only_from, read_only_to; /* whole pages, which the loader protects once it has filled them */
    const ElfW(Dyn) *dynamic;
} LoadedModule;

static LoadedModule own_module(void)
{
    LoadedModule module = {0};
    const ElfW(Phdr) *segments = (const void *)((uintptr_t)&__ehdr_start + __ehdr_start.e_phoff);
    uintptr_t page_mask = -(uintptr_t)sysconf(_SC_PAGESIZE);
    for (const ElfW(Phdr) *segment = segments; segment < segments + __ehdr_start.e_phnum; segment++) {
        if (segment->p_type == PT_LOAD && !segment->p_offset)
            module.base = (uintptr_t)&__ehdr_start - segment->p_vaddr;
    }
    for (const ElfW(Phdr) *segment = segments; segment < segments + __ehdr_start.e_phnum; segment++) {
        uintptr_t start = module.base + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC)
            module.dynamic = (const void *)start;
        if (segment->p_type == PT_GNU_RELRO) {
            module.read_only_from = start & page_mask;
            module.read_only_to = (start + segment->p_memsz) & page_mask;
        }
    }
    return module;
}

static uintptr_t dynamic_value(const LoadedModule *module, int tag)
{
    const ElfW(Dyn) *entry = module->dynamic;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* Some loaders add the base in place, and some do not. */
static const void *dynamic_table(const LoadedModule *module, int tag)
{
    uintptr_t address = dynamic_value(module, tag);
    return (const void *)(address < module->base ? address + module->base : address);
}

static AnyEntry find_entry(const char *name)
{
    AnyEntry entry = (AnyEntry)dlsym(RTLD_DEFAULT, name);
    if (!entry)
        dlerror();
    return entry;
}

static const Hook *row_named(const Hook *table, const char *name)
{
    while (table && table->name && strcmp(table->name, name))
        table++;
    return table && table->name ? table : NULL;
}

static const Hook *hook_for(const char *name)
{
    if (!strncmp(name, "GOMP_", strlen("GOMP_")))
        return row_named(opy_gnu_hooks(), name) ?: row_named(opy_gnu_loop_hooks(), name) ?:
               row_named(opy_gnu_task_hooks(), name);
    if (!strncmp(name, "omp_", strlen("omp_")))
        return row_named(opy_lock_hooks(), name);
    if (strncmp(name, "__kmpc_", strlen("__kmpc_")))
        return row_named(opy_jump_hooks(), name);
    const Hook *teams = opy_llvm_hooks(find_entry);
    if (!teams)
        return NULL;
    return row_named(teams, name) ?: row_named(opy_llvm_loop_hooks(), name) ?: row_named(opy_llvm_task_hooks(), name);
}

static void overwrite(const LoadedModule *module, AnyEntry *import, AnyEntry hook)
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

static void hook_relocations(const LoadedModule *module, int table, int size)
{
    const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    const Elf64_Rela *relocations = dynamic_table(module, table);
    for (size_t i = 0, count = dynamic_value(module, size) / sizeof *relocations; i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        /* With a value, the function's address is that of this very import. */
        const Hook *hook = symbol->st_name && !symbol->st_value ? hook_for(names + symbol->st_name) : NULL;
        AnyEntry real = hook ? find_entry(hook->name) : NULL;
        AnyEntry *import = (AnyEntry *)(module->base + relocations[i].r_offset);
        /* A call's import may be filled only at its first use. Any other must hold the function by now. */
        if (real && (table == DT_JMPREL || !memcmp(import, &real, sizeof real))) {
            memcpy(hook->real, &real, sizeof real);
            overwrite(module, import, hook->hook);
        }
    }
}

__attribute__((visibility("protected"))) void opari_py_hook_imports(void)
{
    if (!KNOWS_IMPORTS || !&__ehdr_start || !dlsym)
        return;
    opari_py_saved saved = opari_py_save();
    LoadedModule module = own_module();
    if (module.dynamic) {
        hook_relocations(&module, DT_JMPREL, DT_PLTRELSZ);
        hook_relocations(&module, DT_RELA, DT_RELASZ);
    }
    opari_py_restore(saved);
}

/* Through the public name: of several copies in one module, the hooks must be those of the copy whose probes run. */
__attribute__((constructor(101))) static void hook_own_imports(void)
{
    static void (*volatile chosen_by_linker)(void) = opari_py_hook_imports;
    chosen_by_linker();
}
