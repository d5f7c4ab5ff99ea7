/* Each thread's stack of begun constructs, and the regions that stand for them. */
#include "host.h"

#include <execinfo.h>
#include <stdlib.h>

#define FIRST_MARKS 32
#define LIBRARY_FRAMES 16
#define MOST_LIBRARIES 8

static __thread struct {
    Mark *marks;
    size_t count, capacity;
    unsigned seals;
} stack;

/* A process may hold several, such as LLVM's and Intel's. */
static LoadedSegment libraries[MOST_LIBRARIES];
static unsigned library_count;

/* `address` is in the OpenMP library's code. */
void oph_find_library(const void *address)
{
    libraries[__atomic_fetch_add(&library_count, 1, __ATOMIC_RELAXED) % MOST_LIBRARIES] = opy_segment_at(address);
}

bool oph_is_in_library(const void *address)
{
    for (unsigned i = 0; i < library_count && i < MOST_LIBRARIES; i++) {
        if (is_in_shared_library(&libraries[i], address))
            return true;
    }
    return false;
}

/* From within a callback. Null if it is not found. */
const void *oph_caller_of_library(void)
{
    void *addresses[LIBRARY_FRAMES];
    opari_py_saved saved = opari_py_save();
    int count = backtrace(addresses, LIBRARY_FRAMES);
    opari_py_restore(saved);
    for (int i = 1; i < count; i++) {
        if (oph_is_in_library(addresses[i - 1]) && !oph_is_in_library(addresses[i]))
            return opari_py_is_in_hook(addresses[i]) && i + 1 < count ? addresses[i + 1] : addresses[i];
    }
    return NULL;
}

/* Another copy of the runtime means probes, which would measure each construct a second time. */
static bool has_probes(void)
{
    static bool warned;
    bool found = opari_py_this_process().copies > 1;
    if (found && !__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
        opari_py_warn("has-probes", "%s", "this program has probes, so --ompt adds only the work on devices");
    return found;
}

/* A kernel's own constructs are left out even where it runs on the host. */
bool oph_is_sealed(void)
{
    return stack.seals || opo_in_target() || (!&opl_mixes_with_probes && has_probes());
}

/* 0 where nothing is measured. An address in the library, which a tail call leaves, is no place. */
uint64_t oph_region_of(opari_py_construct kind, const void *return_address, const char *construct, const char *flags)
{
    if (oph_is_sealed() || !opari_py_lacks_probes(return_address, kind))
        return 0;
    if (opari_py_is_in_hook(return_address))
        return_address = oph_caller_of_library();
    return opd_region_at(oph_is_in_library(return_address) ? NULL : return_address, "openmp", construct, flags);
}

uint64_t oph_region(const void *return_address, const char *construct, const char *flags)
{
    return oph_region_of(OPARI_PY_ANNOUNCED, return_address, construct, flags);
}

void oph_count(const void *return_address, const char *construct, const char *flags)
{
    uint64_t id = oph_region_of(OPARI_PY_UNANNOUNCED, return_address, construct, flags);
    if (id)
        opari_py_count(id, NULL);
}

void oph_push(Mark mark)
{
    if (UNLIKELY(stack.count == stack.capacity)) {
        opari_py_saved saved = opari_py_save();
        size_t capacity = stack.capacity ? 2 * stack.capacity : FIRST_MARKS;
        Mark *marks = realloc(stack.marks, capacity * sizeof *marks);
        opari_py_restore(saved);
        if (!marks) {
            opari_py_lose_visits();
            return;
        }
        stack.marks = marks;
        stack.capacity = capacity;
    }
    stack.marks[stack.count++] = mark;
    stack.seals += mark.seals;
}

const Mark *oph_innermost(void)
{
    return stack.count ? &stack.marks[stack.count - 1] : NULL;
}

const Mark *oph_find(MarkKind kind, uint64_t key)
{
    for (size_t i = stack.count; i--;) {
        const Mark *mark = &stack.marks[i];
        if (mark->kind == kind && (key == ANY_KEY || mark->key == key))
            return mark;
        if (mark->kind == MARK_MEMBER || (mark->kind == MARK_TASK && kind != MARK_MEMBER))
            break;
    }
    return NULL;
}

/* Also drops what a cancellation has left above it. Its id is 0 if there is none. */
Mark oph_pop(MarkKind kind, uint64_t key)
{
    const Mark *mark = oph_find(kind, key);
    if (!mark)
        return (Mark){.id = 0};
    while (stack.marks + stack.count > mark)
        stack.seals -= stack.marks[--stack.count].seals;
    return *mark;
}

void oph_drop_marks(ToolData *thread)
{
    free(stack.marks);
    memset(&stack, 0, sizeof stack);
}
