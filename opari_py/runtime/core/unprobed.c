#include "unprobed.h"
#include "frames.h"
#include "hooks.h"
#include "system.h"

#include <link.h>

#define MOST_PROBED_MODULES 256

/* Where the copies of the runtime are. A row whose module has gone is empty. */
typedef struct {
    unsigned count;
    struct ProbedModule {
        uintptr_t from, to, hooks_from, hooks_to;
    } rows[MOST_PROBED_MODULES];
} ProbedModules;

/* The linker's own names for a section's bounds would show among a library's exports. */
__asm__(".pushsection " HOOKS_SECTION ", \"ax\", %progbits\n"
        ".globl opy_hooks_start, opy_hooks_end\n"
        ".hidden opy_hooks_start, opy_hooks_end\n"
        "opy_hooks_start:\n"
        ".subsection 1\n"
        "opy_hooks_end:\n"
        ".popsection");
HIDDEN extern const char opy_hooks_start[], opy_hooks_end[];

unsigned opy_address_era;
static ProbedModules *probed_modules;
static struct ProbedModule *own_row;

/* The loader runs one constructor or destructor at a time. */
void opy_note_own_module(uintptr_t from, uintptr_t to)
{
    if (own_row || !opari_py_attach() || !(probed_modules = opari_py_shared("probed modules", sizeof(ProbedModules))))
        return;
    unsigned row = 0;
    while (row < probed_modules->count && probed_modules->rows[row].to)
        row++;
    if (row == MOST_PROBED_MODULES)
        return;
    own_row = &probed_modules->rows[row];
    *own_row = (struct ProbedModule){from, to, (uintptr_t)opy_hooks_start, (uintptr_t)opy_hooks_end};
    if (row == probed_modules->count)
        STORE(probed_modules->count, row + 1);
}

__attribute__((destructor(101))) static void forget_own_module(void)
{
    if (own_row)
        STORE(own_row->to, 0);
}

HOT const struct ProbedModule *probed_module_at(const void *address)
{
    for (unsigned row = 0, count = probed_modules ? LOAD(probed_modules->count) : 0; row < count; row++) {
        const struct ProbedModule *module = &probed_modules->rows[row];
        if (module != own_row && module->from <= (uintptr_t)address && (uintptr_t)address < module->to)
            return module;
    }
    return NULL;
}

bool opari_py_is_in_hook(const void *address)
{
    const struct ProbedModule *module = probed_module_at(address);
    return module && module->hooks_from <= (uintptr_t)address && (uintptr_t)address <= module->hooks_to;
}

void opari_py_forget_addresses(void)
{
    __atomic_add_fetch(&opy_address_era, 1, __ATOMIC_RELEASE);
}

static bool count_landmark(const char *mapping, void *count)
{
    *(int *)count += strstr(mapping, " /memfd:" LANDMARK_PREFIX) != NULL;
    return false;
}

typedef struct {
    uintptr_t address;
    bool has_runtime;
} RuntimeSearch;

static int search_for_runtime(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    RuntimeSearch *search = data;
    const ElfW(Phdr) *first = module->dlpi_phdr, *end = first + module->dlpi_phnum;
    bool is_wanted = false;
    for (const ElfW(Phdr) *each = first; each < end; each++)
        is_wanted |= each->p_type == PT_LOAD && search->address - module->dlpi_addr - each->p_vaddr < each->p_memsz;
    for (const ElfW(Phdr) *each = first; is_wanted && each < end; each++) {
        const void *start = (const void *)(module->dlpi_addr + each->p_vaddr);
        if (each->p_type == PT_LOAD && (each->p_flags & (PF_R | PF_W)) == PF_R)
            search->has_runtime |= memmem(start, each->p_filesz, LANDMARK_PREFIX, strlen(LANDMARK_PREFIX)) != NULL;
    }
    return is_wanted;
}

/* The runtime of another release keeps a state of its own, so nothing shows here of what its probes measure. */
static COLD bool is_in_other_release(const void *address)
{
    opari_py_saved saved = opari_py_save();
    RuntimeSearch search = {(uintptr_t)address, false};
    int landmarks = 0;
    opy_each_line("/proc/self/maps", count_landmark, &landmarks);
    if (landmarks > 1)
        dl_iterate_phdr(search_for_runtime, &search);
    opari_py_restore(saved);
    return search.has_runtime;
}

/* Each thread finds that out once for a page of code. */
static bool has_other_probes(const void *address)
{
    static const uint64_t question = UINT64_MAX << 32;
    Thread *thread = claim_caller();
    if (!thread)
        return true;
    uint64_t page = (uintptr_t)address >> 12, key = question | LOAD(opy_address_era);
    /* The table holds no null, and nothing that points into a copy of the runtime. */
    void *yes = thread, *no = opy_core, *answer = opari_py_table_get(&thread->addresses, page, key);
    if (UNLIKELY(!answer))
        opari_py_table_put(&thread->addresses, page, key, answer = is_in_other_release(address) ? yes : no);
    release(thread);
    return answer == yes;
}

static bool is_of_source(uint64_t id)
{
    return id && !(id & (OPARI_PY_ID_FUNCTION | OPARI_PY_ID_MPI | OPARI_PY_ID_TOOL));
}

static bool opens_team(const Thread *thread, uint64_t id)
{
    return is_of_source(id) && known_slot(thread, id) && known_slot(thread, id)->region->opens_team;
}

/* A team that is timed from outside is a plain region. */
static bool has_announced_team(const Thread *thread)
{
    return (thread->team && thread->team->by_openmp && !thread->team->begun) ||
           (thread->top->kind == FRAME_PLAIN && opens_team(thread, thread->top->id));
}

bool opari_py_lacks_probes(const void *address, opari_py_construct construct)
{
    if (LIKELY(!probed_module_at(address)))
        return !has_other_probes(address);
    Thread *thread = construct == OPARI_PY_UNANNOUNCED ? NULL : claim_caller();
    if (!thread)
        return false;
    bool lacks = construct == OPARI_PY_TEAM
                     ? !has_announced_team(thread)
                     : thread->top->id & OPARI_PY_ID_TOOL && !is_of_source(thread->passed_over);
    release(thread);
    return lacks;
}

/* On the thread that has forked it. */
bool opy_is_in_adapters_team(void)
{
    const Thread *thread = opy_local.thread ? opy_local.thread : pthread_getspecific(opy_core->thread_key);
    return thread && thread->top->kind == FRAME_FORKER && thread->top->id & OPARI_PY_ID_TOOL;
}

/* A task's probe comes inside its body, so an adapter may just have begun the same task. */
COLD void opy_take_back_task(Thread *thread)
{
    Frame *frame = thread->top;
    if (frame->kind == FRAME_TASK && frame->whole && frame->start == thread->cell->last) {
        frame->node->visits--;
        frame->whole = false;
        close_frame(thread, frame->start);
    }
}
