/* Points each module's imports from GCC's OpenMP library at stubs that measure, once the loader has bound them.
 *
 * No OpenMP name is defined here, so weak symbols, dlsym and symbol versions find what they always did. The library
 * that measures is loaded only when a module uses OpenMP, so a shell gets nothing but this file.
 */
#include "preload.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

/* Several times as many as the library has. */
#define MOST_IMPORTS 1024

/* The relocation of an import that is called without the procedure linkage table, as under -fno-plt. */
#if defined(__x86_64__)
#define GLOBAL_DATA R_X86_64_GLOB_DAT
#elif defined(__aarch64__)
#define GLOBAL_DATA R_AARCH64_GLOB_DAT
#else
#define GLOBAL_DATA 0
#endif

typedef struct {
    const char *name;
    size_t symbol;
    AnyEntry *place;
    AnyEntry function; /* that it leads to, and then the one that it is to lead to */
} Import;

static const Measuring *measuring;

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static bool load_measuring(void)
{
    static char path[PATH_MAX];
    Dl_info own;
    if (!measuring && !*path && dladdr(path, &own)) {
        snprintf(path, sizeof path, "%.*s" MEASURING_LIBRARY, (int)(basename(own.dli_fname) - own.dli_fname), own.dli_fname);
        void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        measuring = library ? dlsym(library, MEASURING_SYMBOL) : NULL;
        dlerror();
    }
    return measuring != NULL;
}

static const Entry *entry_named(const char *name)
{
    const Entry *entry = measuring->entries;
    while (entry->name && strcmp(entry->name, name))
        entry++;
    return entry->name ? entry : NULL;
}

/* Null if all lead elsewhere. A stub is free again once its function has been unloaded. */
static AnyEntry stub_for(const Entry *entry, Target target)
{
    Dl_info place;
    for (int i = 0; i < TARGETS; i++) {
        if (!memcmp(&entry->targets[i], &target, sizeof target))
            return entry->stubs[i];
    }
    for (int i = 0; i < TARGETS; i++) {
        if (!entry->targets[i].function || !dladdr((void *)entry->targets[i].function, &place)) {
            entry->targets[i] = target;
            return entry->stubs[i];
        }
    }
    return NULL;
}

/* For a module with probes, whose own hooks come later. Returns what the import is to hold so that a call goes through
 * the stub and then the hook; or null if `present` is no stub. */
AnyEntry opari_py_stand_before(AnyEntry present, AnyEntry hook)
{
    for (const Entry *entry = measuring ? measuring->entries : NULL; entry && entry->name; entry++) {
        for (int i = 0; i < TARGETS; i++) {
            if (entry->stubs[i] == present)
                return stub_for(entry, (Target){hook, entry->targets[i].thread_number, entry->targets[i].team_size}) ?: hook;
        }
    }
    return NULL;
}

typedef struct {
    Import each[MOST_IMPORTS];
    size_t count;
    bool has_gnu_calls, has_llvm_calls;
} Imports;

static void add_imports(Imports *imports, const LoadedModule *image, int table, int size)
{
    const ElfW(Sym) *symbols = dynamic_table(image, DT_SYMTAB);
    const char *names = dynamic_table(image, DT_STRTAB);
    const Elf64_Rela *relocations = dynamic_table(image, table);
    for (size_t i = 0, count = dynamic_value(image, size) / sizeof *relocations; i < count; i++) {
        size_t symbol = ELF64_R_SYM(relocations[i].r_info);
        /* With a value it is the module's own, or its address is that of this very import. */
        if (!symbol || symbols[symbol].st_value)
            continue;
        const char *name = names + symbols[symbol].st_name;
        AnyEntry *place = (AnyEntry *)(image->base + relocations[i].r_offset);
        imports->has_llvm_calls |= starts_with(name, "__kmpc_");
        /* A pointer among the module's variables may be compared with another. */
        bool is_import = table == DT_JMPREL || ELF64_R_TYPE(relocations[i].r_info) == GLOBAL_DATA;
        if (is_import && (starts_with(name, "GOMP_") || starts_with(name, "omp_")) && *place && imports->count < MOST_IMPORTS) {
            imports->has_gnu_calls |= starts_with(name, "GOMP_") || strstr(name, "_lock");
            imports->each[imports->count++] = (Import){name, symbol, place, *place};
        }
    }
}

/* An import that is bound at its first use points into its own module until then. All are bound now, as under
 * LD_BIND_NOW, or a library that is loaded later could take over the rest. Returns why that cannot be done. */
static const char *bind_imports(const Module *module, Imports *imports)
{
    bool is_uncertain = false;
    for (Import *each = imports->each; each < imports->each + imports->count; each++) {
        if (!strcmp(each->name, "GOMP_parallel_end"))
            return "is not measured: it starts teams as GCC did before version 4.9";
        if ((uintptr_t)each->function - module->image.from < module->image.to - module->image.from)
            each->function = opp_lazy_binding(module, each->name, opp_version_of(module, each->symbol), &is_uncertain);
    }
    return is_uncertain ? "is not measured: either of two OpenMP libraries may serve it; set LD_BIND_NOW=1" : NULL;
}

/* With the module's first import that has a stub, and the functions of the library behind that. */
static Target first_target(const Module *module, const Imports *imports)
{
    for (const Import *each = imports->each; each < imports->each + imports->count; each++) {
        if (each->function && entry_named(each->name)) {
            AnyEntry number = opp_function_beside(module, "omp_get_thread_num", each->function);
            AnyEntry size = opp_function_beside(module, "omp_get_num_threads", number);
            return (Target){each->function, (int (*)(void))number, (int (*)(void))size};
        }
    }
    return (Target){0};
}

static bool is_for_exclusion(const char *name)
{
    return strstr(name, "_lock") || starts_with(name, "GOMP_critical") || starts_with(name, "GOMP_atomic");
}

/* A program that only takes its address has a symbol with a value, but in no section. */
static bool defines_malloc(const Module *module)
{
    Dl_info place;
    const ElfW(Sym) *symbol = NULL;
    return dladdr1((void *)malloc, &place, (void **)&symbol, RTLD_DL_SYMENT) && symbol && symbol->st_shndx != SHN_UNDEF &&
           (uintptr_t)place.dli_fbase == module->image.from;
}

static void warn_of(const Module *module, const char *what)
{
    const char *name = *module->map->l_name ? module->map->l_name : program_invocation_name;
    measuring->warn("library-unmeasured", "%s %s", name, what);
}

/* Returns why the module cannot be measured. */
static const char *choose_stubs(const Module *module, Imports *imports)
{
    Target target = first_target(module, imports);
    AnyEntry number = (AnyEntry)target.thread_number;
    if (!number || !target.team_size) {
        imports->count = 0;
        return NULL;
    }
    /* LLVM's library serves GCC's code too, and reports all but the end of a `single` through OMPT. */
    bool has_ompt = opp_are_in_one_module(number, opp_function_beside(module, "__kmpc_fork_call", number));
    /* A thread's first stub allocates, which would come back to it for the allocator's own lock. */
    bool has_allocator = !has_ompt && defines_malloc(module), has_lost_locks = false;
    for (Import *each = imports->each; each < imports->each + imports->count; each++) {
        const Entry *entry = each->function ? entry_named(each->name) : NULL;
        bool is_lost = entry && has_allocator && is_for_exclusion(each->name);
        has_lost_locks |= is_lost;
        target.function = each->function;
        if (has_ompt && strcmp(each->name, "GOMP_single_start"))
            each->function = NULL;
        else if (entry && !is_lost && !(each->function = stub_for(entry, target)))
            return "is not measured: the process has too many OpenMP libraries, or modules with probes";
    }
    if (has_lost_locks)
        warn_of(module, "has its own malloc, so its locks and critical sections are not measured");
    return NULL;
}

/* Addresses of a module that has gone may now be another's. */
static int forget_if_unloaded(struct dl_phdr_info *loader, size_t size, void *data)
{
    static unsigned long long unloads;
    (void)size, (void)data;
    if (loader->dlpi_subs != unloads)
        measuring->forget_addresses();
    unloads = loader->dlpi_subs;
    return 1;
}

/* A module is measured as a whole or not at all, since one call begins a construct and another ends it. */
static void watch(const Module *module, Imports *imports)
{
    add_imports(imports, &module->image, DT_JMPREL, DT_PLTRELSZ);
    add_imports(imports, &module->image, DT_RELA, DT_RELASZ);
    if (!(imports->has_gnu_calls || imports->has_llvm_calls) || !load_measuring())
        return;
    dl_iterate_phdr(forget_if_unloaded, NULL);
    const char *obstacle = imports->has_gnu_calls ? bind_imports(module, imports) ?: choose_stubs(module, imports) : NULL;
    if (obstacle) {
        warn_of(module, obstacle);
        return;
    }
    for (const Import *each = imports->each; imports->has_gnu_calls && each < imports->each + imports->count; each++) {
        if (each->function && each->function != *each->place)
            overwrite(&module->image, each->place, each->function);
    }
}

static void watch_module_at(const void *address)
{
    /* The program itself, which is the first module, may come here twice. */
    static bool has_seen_program;
    int error = errno;
    Module module;
    if (KNOWS_IMPORTS && opp_find_module(address, &module) && (module.map->l_prev || !has_seen_program)) {
        has_seen_program |= !module.map->l_prev;
        opp_note_first_modules(module.map);
        /* Not on the stack, which may be small; and not static, since loading may bring us here again. */
        Imports *imports = mmap(NULL, sizeof *imports, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (imports != MAP_FAILED) {
            watch(&module, imports);
            munmap(imports, sizeof *imports);
        }
    }
    errno = error;
}

/* The C library's start-up code in every module calls this, if it exists, after binding and ahead of the constructors.
 * Taking over dlopen instead would change the folders that it searches, which depend on its caller. */
void __gmon_start__(void)
{
    watch_module_at(__builtin_return_address(0));
}

/* A program that is built for gprof has its own __gmon_start__. */
__attribute__((constructor)) static void watch_program(void)
{
    watch_module_at((const void *)getauxval(AT_PHDR));
}
