/* The notes are copied as their modules load. At a probe, the loader's lock may be held, or a module may be gone. */
#include "census.h"
#include "process.h"
#include "store.h"

#include <link.h>
#include <stdlib.h>
#include <unistd.h>

/* As in toolchain/census_notes.py. */
#define CENSUS_OWNER "opari-py-census"
#define CENSUS_WITH_SKIPPED 2

struct CensusPart {
    CensusPart *next;
    uint32_t length;
    char text[];
};

static void keep_census_part(const char *text, uint32_t length)
{
    Census *census = &opy_core->census;
    uint64_t hash = opari_py_hash(0, text, length);
    CensusPart *part = opari_py_table_get(&census->known, hash, length) ? NULL : opari_py_allocate(sizeof *part + length);
    if (!part || !opari_py_table_put(&census->known, hash, length, part))
        return;
    part->next = census->parts;
    part->length = length;
    memcpy(part->text, text, length);
    census->parts = part;
    if (opy_core->recording.header)
        opy_store_text(TAG_CENSUS, 0, text, length);
}

static size_t padded_in_note(size_t size)
{
    return (size + 3) / 4 * 4;
}

static void read_census_notes(const char *start, size_t size)
{
    for (size_t at = 0; size - at >= sizeof(ElfW(Nhdr));) {
        const ElfW(Nhdr) *note = (const void *)(start + at);
        const char *owner = (const char *)(note + 1);
        if (note->n_namesz > size || note->n_descsz > size)
            return;
        at += sizeof *note + padded_in_note(note->n_namesz) + padded_in_note(note->n_descsz);
        if (at > size)
            return;
        if (note->n_namesz == sizeof CENSUS_OWNER && !memcmp(owner, CENSUS_OWNER, sizeof CENSUS_OWNER)) {
            keep_census_part(owner + padded_in_note(note->n_namesz), note->n_descsz);
            opy_core->census.has_skipped |= note->n_type == CENSUS_WITH_SKIPPED;
        }
    }
}

/* Tools that rewrite programs may leave a note's segment outside the loaded ones. */
static bool is_loaded_segment(const struct dl_phdr_info *module, const ElfW(Phdr) *notes)
{
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_R && segment->p_vaddr <= notes->p_vaddr &&
            notes->p_vaddr + notes->p_filesz <= segment->p_vaddr + segment->p_filesz)
            return true;
    }
    return false;
}

static int read_census_of_module(struct dl_phdr_info *module, size_t size, void *modules_loaded)
{
    (void)size;
    /* A program may hold a copy of the runtime in each of its objects. One look is enough. */
    if ((*(uint64_t *)modules_loaded = module->dlpi_adds + 1) == opy_core->census.modules_loaded)
        return 1;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        if (segment->p_type == PT_NOTE && segment->p_align <= 4 && is_loaded_segment(module, segment)) {
            opari_py_saved saved = opy_lock_recording();
            read_census_notes((const char *)(module->dlpi_addr + segment->p_vaddr), segment->p_filesz);
            opy_unlock_recording(saved);
        }
    }
    return 0;
}

void opy_collect_census(void)
{
    uint64_t modules_loaded = 0;
    dl_iterate_phdr(read_census_of_module, &modules_loaded);
    opy_core->census.modules_loaded = modules_loaded;
}

void opy_store_census(void)
{
    for (const CensusPart *part = opy_core->census.parts; part; part = part->next)
        opy_store_text(TAG_CENSUS, 0, part->text, part->length);
}

/* Only where a run was asked for: otherwise a program without probes writes nothing. */
bool opy_owes_census(void)
{
    const Core *core = opy_core;
    bool is_first_process = !core->generation && core->recording.pid == getpid();
    return core->census.has_skipped && !core->recording.started && is_first_process && getenv("OPARI_PY_OUT");
}
