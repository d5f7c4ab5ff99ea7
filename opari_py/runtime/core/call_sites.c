/* A thread's first walk through a call: how to get past its frame, and the caller's record in the profile. */
#include "callers.h"
#include "frame_rules.h"
#include "process.h"
#include "store.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* For each thread, and for the process. A trace has 16 bits for a caller. */
#define MOST_CALL_SITES 16384
#define MOST_NUMBERED_CALLERS 8192
/* Without optimisation, this many lie between a program's reduction and the directive in Kokkos. */
#define FRAMES_OF_LABELLED 9
#define LONGEST_CHAIN 24
#define OF_BODY (UINT64_C(1) << 32)

static bool is_named(const CodeMap *map, const char *start)
{
    const char *slash = strrchr(map->name, '/');
    return !strncmp(slash ? slash + 1 : map->name, start, strlen(start));
}

/* Above these lies nothing of the program's. */
static bool starts_threads(const CodeMap *map)
{
    return is_named(map, "libc.") || is_named(map, "libpthread") || is_named(map, "libgomp") ||
           is_named(map, "libomp") || is_named(map, "libiomp");
}

/* Under the recording's lock. As in sample_store.c, but with no path on the stack: a probe's may be small. */
static uint32_t module_cell(const char *name)
{
    static const char program[] = "/proc/self/exe";
    opari_py_table *known = &opy_core->recording.callers.modules;
    struct stat status = {0};
    stat(*name ? name : program, &status);
    uint64_t hash = opari_py_hash(0, name, strlen(name));
    uintptr_t cell = (uintptr_t)opari_py_table_get(known, hash, (uint64_t)status.st_mtime);
    if (cell)
        return (uint32_t)cell;
    char *text = opy_core->scratch, *end = text + sizeof opy_core->scratch - 1;
    char *path = text + sprintf(text, "%lld ", (long long)status.st_mtime);
    if (!*name) {
        ssize_t length = readlink(program, path, (size_t)(end - path));
        path[length > 0 ? length : 0] = 0;
    } else {
        if (*name != '/' && getcwd(path, (size_t)(end - path)))
            path = stpcpy(path + strlen(path), "/");
        snprintf(path, (size_t)(end - path), "%s", name);
    }
    if ((cell = opy_store_text(TAG_MODULE, 0, text, strlen(text))))
        opari_py_table_put(known, hash, (uint64_t)status.st_mtime, (void *)cell);
    return (uint32_t)cell;
}

static CallPlace place_in(const CodeMap *map, uintptr_t address)
{
    opari_py_saved saved = opy_lock_recording();
    CallPlace place = {module_cell(map->name), address - map->bias};
    opy_unlock_recording(saved);
    return place;
}

/* These two return the end of what they wrote. */
static char *print_place(char *text, CallPlace place)
{
    return text + (place.module ? sprintf(text, "%" PRIu32 ":%" PRIu64 " ", place.module, place.offset) : 0);
}

static char *print_chain(char *text, const CallSite *site)
{
    return site ? print_place(print_place(print_chain(text, site->inner), site->jump), site->place) : text;
}

/* The same chain has the same number on every thread. */
static uint32_t number_caller(const CallSite *last)
{
    opari_py_table *known = &opy_core->recording.callers.numbers;
    opari_py_saved saved = opy_lock_recording();
    char *text = opy_core->scratch, *end = print_chain(text, last);
    size_t length = (size_t)(stpcpy(stpcpy(end, "|"), last->label ?: "") - text);
    uint64_t hash = opari_py_hash(0, text, length);
    uintptr_t number = (uintptr_t)opari_py_table_get(known, hash, length);
    if (!number && length > 1 && known->count < MOST_NUMBERED_CALLERS &&
        opy_store_text(TAG_CALLER, known->count + 1, text, length))
        opari_py_table_put(known, hash, length, (void *)(number = known->count + 1));
    opy_unlock_recording(saved);
    return (uint32_t)number;
}

COLD void opy_store_body(CallSite *site, uintptr_t body)
{
    site->has_body = true;
    CodeMap map = opy_code_map(body);
    if (!map.name || !site->caller)
        return;
    CallPlace place = place_in(&map, body);
    opari_py_saved saved = opy_lock_recording();
    char *text = opy_core->scratch;
    opy_store_text(TAG_CALLER, OF_BODY + site->caller, text, (size_t)(print_place(text, place) - text));
    opy_unlock_recording(saved);
}

/* False if the walk cannot go on from this frame. */
static bool take_rule(CallSite *site, const FrameRule *rule)
{
    site->is_from_frame_pointer = rule->base.anchor == FROM_FRAME_POINTER;
    site->is_base_stored = rule->base.is_stored;
    site->base_offset = (int32_t)rule->base.offset;
    site->return_offset = (int32_t)rule->return_address.offset;
    site->frame_pointer_anchor = (uint8_t)rule->frame_pointer.anchor;
    site->frame_pointer_offset = (int32_t)rule->frame_pointer.offset;
    bool finds_base = site->is_from_frame_pointer || rule->base.anchor == FROM_STACK_POINTER;
    bool is_saved = rule->frame_pointer.anchor == FROM_BASE || rule->frame_pointer.anchor == FROM_FRAME_POINTER;
    bool is_kept = rule->frame_pointer.anchor == FROM_SAME && !rule->frame_pointer.is_stored;
    return finds_base && (is_saved || is_kept) && rule->return_address.anchor == FROM_BASE &&
           site->base_offset == rule->base.offset;
}

static CallSite *new_site(Thread *thread, CallSite *inner, uintptr_t key)
{
    CallSite *site = thread->callers.sites.count < MOST_CALL_SITES ? opari_py_allocate(sizeof *site) : NULL;
    if (!site || !opari_py_table_put(&thread->callers.sites, (uintptr_t)inner, key, site))
        return NULL;
    *site = (CallSite){.key = key, .inner = inner, .label = inner->label, .frames_to_go = inner->frames_to_go};
    return site;
}

COLD CallSite *opy_add_labelled_site(Thread *thread, CallSite *root, const char *label)
{
    CallSite *site = new_site(thread, root, (uintptr_t)label);
    if (site) {
        site->label = label;
        site->frames_to_go = FRAMES_OF_LABELLED;
    }
    return site;
}

static unsigned chain_length(const CallSite *site)
{
    return site ? 1 + chain_length(site->inner) : 0;
}

static void place_site(CallSite *site, const CodeMap *map, uintptr_t return_address)
{
    /* Inside the call, since a return address may be the next line's. */
    site->place = place_in(map, return_address - 1);
    uintptr_t jump = site->inner->function ? opy_tail_call(return_address, site->inner->function) : 0;
    if (jump) {
        CodeMap of_jump = opy_code_map(jump);
        site->jump = place_in(&of_jump, jump);
    }
}

COLD CallSite *opy_add_call_site(Thread *thread, CallSite *inner, uintptr_t key, uintptr_t address, bool is_of_mpi)
{
    CallSite *site = new_site(thread, inner, key);
    if (!site)
        return NULL;
    opari_py_saved saved = opari_py_save();
    CodeMap map = opy_code_map(address - 1);
    FrameRule rule = opy_frame_rule(map.frame_index, address - 1);
    site->function = rule.function_start;
    bool is_outside = !map.name || starts_threads(&map);
    /* The wrapper's own frame comes first. A library's Fortran or C++ binding may come between it and the program. */
    bool is_binding = is_of_mpi && !is_outside && (!inner->inner || is_named(&map, "libmpi"));
    if (!is_outside && !is_binding) {
        place_site(site, &map, address);
        site->frames_to_go--;
    }
    site->is_last = is_outside || !site->frames_to_go || !take_rule(site, &rule) || chain_length(site) == LONGEST_CHAIN;
    if (site->is_last)
        site->caller = number_caller(site);
    opari_py_restore(saved);
    return site;
}
