/* Names from the symbol tables of the loaded files. dladdr would know the exported functions only. */
#include "symbols.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *name, *source;
    uint64_t size;
} Names;

typedef struct {
    char path[PATH_MAX];
    uint64_t modified;
    opari_py_table names; /* by offset */
} Module;

static opari_py_table modules;

/* `start` is the address that is looked for, until it is found. */
static int widen_to_segment(struct dl_phdr_info *loaded, size_t size, void *data)
{
    (void)size;
    LoadedSegment *found = data;
    for (int i = 0; i < loaded->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &loaded->dlpi_phdr[i];
        uintptr_t start = loaded->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && found->start - start < segment->p_memsz) {
            *found = (LoadedSegment){start, segment->p_memsz, loaded->dlpi_addr, loaded->dlpi_name};
            return 1;
        }
    }
    return 0;
}

LoadedSegment opy_segment_at(const void *address)
{
    LoadedSegment found = {.start = (uintptr_t)address, .module = ""};
    dl_iterate_phdr(widen_to_segment, &found);
    return found;
}

static bool fits(uint64_t offset, uint64_t size, uint64_t file_size)
{
    return offset <= file_size && size <= file_size - offset;
}

/* The strings are copied: the file may be rewritten while the program runs. */
static void add_symbols(Module *module, const char *image, const ElfW(Shdr) *table, const ElfW(Shdr) *strings)
{
    const ElfW(Sym) *symbols = (const void *)(image + table->sh_offset);
    size_t count = table->sh_size / sizeof *symbols;
    char *text = opari_py_allocate(strings->sh_size + 1);
    Names *names = opari_py_allocate(count * sizeof *names);
    if (!text || !names)
        return;
    memcpy(text, image + strings->sh_offset, strings->sh_size);
    const char *source = "";
    for (size_t i = 0; i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[i];
        const char *name = symbol->st_name < strings->sh_size ? text + symbol->st_name : "";
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FILE)
            source = name;
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_value || !*name)
            continue;
        names[i] = (Names){name, ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ? source : "", symbol->st_size};
        Names *known = opari_py_table_get(&module->names, symbol->st_value, 0);
        if (!known)
            opari_py_table_put(&module->names, symbol->st_value, 0, &names[i]);
        else if (strchr(known->name, '.'))
            *known = names[i]; /* that was the compiler's alias for it */
    }
}

static void read_image(Module *module, const char *image, uint64_t size)
{
    const ElfW(Ehdr) *header = (const void *)image;
    if (size < sizeof *header || memcmp(image, ELFMAG, SELFMAG) ||
        !fits(header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr)), size))
        return;
    const ElfW(Shdr) *sections = (const void *)(image + header->e_shoff);
    for (int i = header->e_shnum - 1; i >= 0; i--) {
        const ElfW(Shdr) *table = &sections[i];
        if ((table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM) || table->sh_link >= header->e_shnum)
            continue;
        const ElfW(Shdr) *strings = &sections[table->sh_link];
        if (fits(table->sh_offset, table->sh_size, size) && fits(strings->sh_offset, strings->sh_size, size))
            add_symbols(module, image, table, strings);
    }
}

static int read_open_module(int file, void *data)
{
    Module *module = data;
    struct stat status;
    void *image = fstat(file, &status) ? MAP_FAILED : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (image != MAP_FAILED) {
        module->modified = (uint64_t)status.st_mtime;
        read_image(module, image, (uint64_t)status.st_size);
        munmap(image, (size_t)status.st_size);
    }
    return 0;
}

static void read_module(Module *module, const char *name)
{
    static const char program[] = "/proc/self/exe";
    if (*name)
        strncpy(module->path, name, sizeof module->path - 1);
    else if (readlink(program, module->path, sizeof module->path - 1) < 0)
        return;
    opari_py_use_file(*name ? name : program, O_RDONLY, read_open_module, module);
}

static const Names *names_at(const Module *module, uint64_t offset)
{
    return opari_py_table_get(&module->names, offset, 0);
}

static const Names *names_around(const Module *module, uint64_t offset)
{
    for (size_t i = 0; i < module->names.capacity; i++) {
        const Names *names = module->names.entries[i].value;
        if (names && offset - module->names.entries[i].first < names->size)
            return names;
    }
    return NULL;
}

static Symbol find_symbol(const void *address, const Names *(*choose)(const Module *, uint64_t))
{
    LoadedSegment segment = opy_segment_at(address);
    uint64_t name_hash = opari_py_hash(0, segment.module, strlen(segment.module));
    Symbol symbol = {.source = "", .module = "", .offset = (uintptr_t)address - segment.base};
    if (!segment.size)
        return symbol;
    int *lock = opari_py_this_process().lock;
    opari_py_lock(lock);
    Module *module = opari_py_table_get(&modules, segment.base, name_hash);
    if (!module && (module = opari_py_allocate(sizeof *module))) {
        read_module(module, segment.module);
        opari_py_table_put(&modules, segment.base, name_hash, module);
    }
    const Names *names = module ? choose(module, symbol.offset) : NULL;
    opari_py_unlock(lock);
    if (module) {
        symbol.module = module->path;
        symbol.modified = module->modified;
    }
    if (names) {
        symbol.name = names->name;
        symbol.source = names->source;
    }
    return symbol;
}

Symbol opy_symbol_at(const void *address)
{
    return find_symbol(address, names_at);
}

/* The function that holds the address. The offset is still the address's own. */
Symbol opy_symbol_around(const void *address)
{
    return find_symbol(address, names_around);
}
