/* The hooks that -finstrument-functions calls. This is an archive member of its own, linked only where it is wanted.
 *
 * A function's descriptor holds its symbol and its module; the reader demangles the one and looks up lines in the
 * other. Its id comes from the symbol, so it is the same in every process and every build.
 */
#include "../symbols/symbols.h"

#include <stdlib.h>

__attribute__((visibility("hidden"), used)) const char opari_py_functions_anchor = 0;
extern char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status) __attribute__((weak));

static const char *describe(Description *description, const char *name, const Symbol *symbol)
{
    return opy_describe_code(description, "function|function|", name, name, "role=application", symbol);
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
    bool demangles = opari_py_this_process().has_filter && __cxa_demangle && !strncmp(name, "_Z", 2);
    char *plain = demangles ? __cxa_demangle(name, NULL, NULL, &status) : NULL;
    const char *descriptor = describe(scratch, plain ? plain : name, symbol);
    if (plain)
        free(plain);
    return opari_py_is_excluded(id, descriptor, has_any(name, standard_library, true));
}

static uint64_t describe_function(const void *address, const void *data, void *scratch, const char **descriptor)
{
    (void)data;
    Description *description = scratch;
    Symbol symbol = opy_symbol_at(address);
    char *name = description->function;
    opy_name_function(name, LONGEST_NAME, &symbol);
    const char *whole = symbol.name ? symbol.name : name, *scope = symbol.name ? symbol.source : symbol.module;
    uint64_t hash = opari_py_hash(opari_py_hash(0, scope, strlen(scope)), whole, strlen(whole));
    uint64_t id = OPARI_PY_ID_FUNCTION | ((hash ^ hash >> 48) & ID_BITS);
    if (is_excluded(id, name, &symbol, description))
        return 0;
    *descriptor = describe(description, name, &symbol);
    return id;
}

/* Some functions run before this module is relocated or has TLS: an ifunc's resolver, and in a static program whatever
 * stands in for a routine of the C library. Others are called by the runtime itself as it loads. */
static bool is_ready;

static void get_ready(void)
{
    STORE(is_ready, opari_py_attach());
}

/* Ahead of the program's constructors, whose priorities start at 101. */
__attribute__((section(".init_array.00100"), used)) static void (*const before_program)(void) = get_ready;

__attribute__((visibility("hidden"))) void __cyg_profile_func_enter(void *address, void *caller)
{
    (void)caller;
    if (LIKELY(LOAD(is_ready)))
        opari_py_enter_function(address, describe_function);
}

__attribute__((visibility("hidden"))) void __cyg_profile_func_exit(void *address, void *caller)
{
    (void)caller;
    if (LIKELY(LOAD(is_ready)))
        opari_py_exit_function(address);
}
