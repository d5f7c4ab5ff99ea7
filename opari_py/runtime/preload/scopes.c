/* Which function the loader gives a module for a name: the first in the global scope, or else the first among what
 * came with the same call of dlopen. */
#include "preload.h"

#define VERSION_INDEX 0x7fff

/* The last of the modules that the program started with. */
static const struct link_map *last_at_start;

void opp_note_first_modules(struct link_map *any)
{
    while (!last_at_start && any->l_next)
        any = any->l_next;
    last_at_start = last_at_start ?: any;
}

bool opp_find_module(const void *address, Module *module)
{
    Dl_info place;
    if (!dladdr1(address, &place, (void **)&module->map, RTLD_DL_LINKMAP) || memcmp(place.dli_fbase, ELFMAG, SELFMAG))
        return false;
    module->image = loaded_module(place.dli_fbase);
    return module->image.dynamic != NULL;
}

bool opp_are_in_one_module(AnyEntry first, AnyEntry second)
{
    Dl_info one, other;
    return first && second && dladdr((void *)first, &one) && dladdr((void *)second, &other) &&
           one.dli_fbase == other.dli_fbase;
}

/* Null if the module asks for none. */
const char *opp_version_of(const Module *module, size_t symbol)
{
    const LoadedModule *image = &module->image;
    if (!dynamic_value(image, DT_VERSYM) || !dynamic_value(image, DT_VERNEED))
        return NULL;
    unsigned index = ((const ElfW(Half) *)dynamic_table(image, DT_VERSYM))[symbol] & VERSION_INDEX;
    const ElfW(Verneed) *file = dynamic_table(image, DT_VERNEED);
    for (size_t files = dynamic_value(image, DT_VERNEEDNUM); files--; file = (const void *)file + file->vn_next) {
        const ElfW(Vernaux) *version = (const void *)file + file->vn_aux;
        for (size_t count = file->vn_cnt; count--; version = (const void *)version + version->vna_next) {
            if (version->vna_other == index)
                return (const char *)dynamic_table(image, DT_STRTAB) + version->vna_name;
        }
    }
    return NULL;
}

static bool needs(const struct link_map *map, const struct link_map *library)
{
    const LoadedModule image = {.base = map->l_addr, .dynamic = map->l_ld};
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        bool names_library = entry->d_tag == DT_NEEDED || entry->d_tag == DT_FILTER || entry->d_tag == DT_AUXILIARY;
        const char *name = names_library ? (const char *)dynamic_table(&image, DT_STRTAB) + entry->d_un.d_val : NULL;
        if (name && !strcmp(basename(name), basename(library->l_name)))
            return true;
    }
    return false;
}

/* The library that dlopen was asked for, which is also its handle. Null for a module that the program started with. */
static struct link_map *opened_with(const Module *module)
{
    struct link_map *opened = module->map;
    for (struct link_map *earlier = opened->l_prev; earlier; earlier = earlier->l_prev) {
        if (earlier == last_at_start)
            return opened;
        if (needs(earlier, opened))
            opened = earlier;
    }
    return NULL;
}

/* Unlike the loader, dlvsym passes over a function without a version, such as one in the user's own preload. */
static AnyEntry look_up(void *scope, const char *name, const char *version)
{
    AnyEntry first = (AnyEntry)dlsym(scope, name);
    AnyEntry exact = first && version ? (AnyEntry)dlvsym(scope, name, version) : NULL;
    dlerror();
    return opp_are_in_one_module(first, exact) ? exact : first;
}

/* Where the two scopes differ, the choice depends on RTLD_DEEPBIND, which the loader does not tell. */
AnyEntry opp_lazy_binding(const Module *module, const char *name, const char *version, bool *is_uncertain)
{
    struct link_map *opened = opened_with(module);
    AnyEntry global = look_up(RTLD_DEFAULT, name, version), local = opened ? look_up(opened, name, version) : NULL;
    *is_uncertain |= global && local && global != local;
    return global ?: local;
}

/* From the library that holds `neighbour` if that has one, and else as the loader would. */
AnyEntry opp_function_beside(const Module *module, const char *name, AnyEntry neighbour)
{
    struct link_map *opened = opened_with(module);
    AnyEntry local = opened ? look_up(opened, name, NULL) : NULL;
    return opp_are_in_one_module(local, neighbour) ? local : look_up(RTLD_DEFAULT, name, NULL) ?: local;
}
