/* The hooks that -finstrument-functions calls. This is an archive member of its own, linked only where it is wanted.
 *
 * A function's descriptor holds its symbol and its module; the reader demangles the one and looks up lines in the
 * other. Its id comes from the symbol, so it is the same in every process and every build.
 */
#include "../core/frames.h"
#include "../symbols/symbols.h"

#include <stdlib.h>

typedef struct {
    uint64_t id; /* 0 if it is filtered out */
} Function;

__attribute__((visibility("hidden"), used)) const char opari_py_functions_anchor = 0;
extern char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status) __attribute__((weak));

static Text describe(Description *description, const char *name, const Symbol *symbol)
{
    return opy_describe_code(description, "function|function|", name, name, "", symbol);
}

static bool has_any(const char *name, const char *const *words, bool at_start)
{
    for (; *words; words++) {
        if (at_start ? !strncmp(name, *words, strlen(*words)) : strstr(name, *words) != NULL)
            return true;
    }
    return false;
}

static bool is_excluded(uint64_t id, const char *name, const Symbol *symbol, Description *scratch)
{
    static const char *const outlined[] = {"omp_outlined", "_omp_fn.", ".omp", "__omp_", NULL};
    static const char *const standard_library[] = {"_ZSt", "_ZNSt", "_ZNKSt", "_ZNSa", "_ZNKSa", "_ZN9__gnu_cxx",
                                                   "_ZNK9__gnu_cxx", "_ZnwmPv", "_ZdlPvS_", "_GLOBAL__sub_", NULL};
    if (has_any(name, outlined, false))
        return true;
    /* Demangling calls malloc, so it is done only for a filter's sake. */
    int status;
    char *plain = opy_core->rules && __cxa_demangle && !strncmp(name, "_Z", 2) ? __cxa_demangle(name, 0, 0, &status) : 0;
    Text descriptor = describe(scratch, plain ? plain : name, symbol);
    if (plain)
        free(plain);
    opy_lock(&opy_core->recording.lock);
    bool excluded = opy_excluded(id, descriptor, has_any(name, standard_library, true));
    opy_unlock(&opy_core->recording.lock);
    return excluded;
}

static COLD uint64_t add_function(Thread *thread, const void *address)
{
    Description *description = opy_description(thread);
    if (!description)
        return 0;
    Saved saved = opy_save();
    Symbol symbol = opy_symbol_at(address);
    char *name = description->function;
    opy_name_function(name, LONGEST_NAME, &symbol);
    const char *whole = symbol.name ? symbol.name : name, *scope = symbol.name ? symbol.source : symbol.module;
    uint64_t hash = opy_hash(opy_hash(0, scope, strlen(scope)), whole, strlen(whole));
    uint64_t id = OPARI_PY_ID_FUNCTION | ((hash ^ hash >> 48) & ID_BITS);
    if (is_excluded(id, name, &symbol, description) || !slot_of(thread, id, describe(description, name, &symbol)))
        id = 0;
    Function *function = opy_allocate(sizeof *function);
    if (function) {
        function->id = id;
        opy_table_put(&thread->functions, (uintptr_t)address, opy_copy, function);
    }
    opy_restore(saved);
    return id;
}

/* By this copy's number as well: after a dlclose another library may get the same addresses. */
HOT const Function *known_function(const Thread *thread, const void *address)
{
    return opy_table_get(&thread->functions, (uintptr_t)address, opy_copy);
}

/* Not inlined, so that nothing of these two is done ahead of the hooks' question. */
static __attribute__((noinline)) void enter_function(const void *address)
{
    Thread *thread = claim_caller();
    if (UNLIKELY(!thread))
        return;
    const Function *function = known_function(thread, address);
    uint64_t id = LIKELY(function) ? function->id : add_function(thread, address);
    if (id)
        open_region(thread, id, NO_TEXT, FRAME_PLAIN, false, true);
    release(thread);
}

static __attribute__((noinline)) void leave_function(const void *address)
{
    Thread *thread = claim_caller();
    if (UNLIKELY(!thread))
        return;
    const Function *function = known_function(thread, address);
    if (function && function->id && surface(thread, function->id, KIND(FRAME_PLAIN)))
        close_frame(thread, read_clock());
    release(thread);
}

/* Some functions run before this module is relocated or has TLS: an ifunc's resolver, and in a static program whatever
 * stands in for a routine of the C library. Others are called by the runtime itself as it loads. */
static bool is_ready;

static void get_ready(void)
{
    STORE(is_ready, opy_attach() != NULL);
}

/* Ahead of the program's constructors, whose priorities start at 101. */
__attribute__((section(".init_array.00100"), used)) static void (*const before_program)(void) = get_ready;

__attribute__((visibility("hidden"))) void __cyg_profile_func_enter(void *address, void *caller)
{
    (void)caller;
    if (LIKELY(LOAD(is_ready)))
        enter_function(address);
}

__attribute__((visibility("hidden"))) void __cyg_profile_func_exit(void *address, void *caller)
{
    (void)caller;
    if (LIKELY(LOAD(is_ready)))
        leave_function(address);
}
