/* Points this program's or library's imports of OpenMP entry points, and of jumps, at the hooks, as it is loaded.
 *
 * The linker's --wrap would do the same, but it hides the program's need of its OpenMP library, which --as-needed then
 * drops. This way the link is as it was, and where a hook cannot be placed the program only goes without it.
 */
#include "hooks.h"
#include "unprobed.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Weak: an older C library has them in libdl, which every OpenMP library loads. */
#pragma weak dlsym
#pragma weak dlerror

extern const ElfW(Ehdr) __ehdr_start __attribute__((weak, visibility("hidden")));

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

/* The preload of `run --libraries` may have been here first. Its stub then stays in front, and calls the hook. */
static AnyEntry stub_in_front(AnyEntry present, AnyEntry hook)
{
    AnyEntry (*stand_before)(AnyEntry, AnyEntry) = NULL;
    if (getenv("LD_PRELOAD"))
        stand_before = (__typeof__(stand_before))find_entry("opari_py_stand_before");
    return stand_before ? stand_before(present, hook) : NULL;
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
        AnyEntry in_front = real ? stub_in_front(*import, hook->hook) : NULL;
        /* A call's import may be filled only at its first use. Any other must hold the function by now. */
        if (real && (in_front || table == DT_JMPREL || !memcmp(import, &real, sizeof real))) {
            memcpy(hook->real, &real, sizeof real);
            overwrite(module, import, in_front ?: hook->hook);
        }
    }
}

__attribute__((visibility("protected"))) void opari_py_hook_imports(void)
{
    if (!&__ehdr_start)
        return;
    opari_py_saved saved = opari_py_save();
    LoadedModule module = loaded_module(&__ehdr_start);
    opy_note_own_module(module.from, module.to);
    if (KNOWS_IMPORTS && dlsym && module.dynamic) {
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
