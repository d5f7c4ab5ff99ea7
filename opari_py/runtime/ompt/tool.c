/* Starts the adapter. A program has room for one tool, and the user's own comes first. */
#include "adapter.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Weak: an older C library has it in libdl, which any OpenMP library that gets here has loaded. */
#pragma weak dlsym
extern void __tsan_init(void) __attribute__((weak));

typedef Tool *(*StartTool)(unsigned version, const char *library);

static SetCallback set_callback;

/* A callback that comes less often than `least` is withdrawn, since its figures would be short. */
bool opo_listen(int event, Routine callback, int least)
{
    int answer = set_callback(event, callback);
    if (answer >= SET_SOMETIMES && answer < least)
        set_callback(event, NULL);
    return answer >= least;
}

static void on_task_create(ToolData *parent, const void *frame, ToolData *task, int flags, int has_dependences,
                           const void *return_address)
{
    opo_defer(task, flags, return_address);
}

static int initialize_tool(Lookup lookup, int initial_device, ToolData *data)
{
    set_callback = (SetCallback)lookup("ompt_set_callback");
    if (!set_callback || !opari_py_attach())
        return false;
    opo_listen_to_targets(lookup);
    opo_listen_to_devices();
    if (opo_listen_to_host)
        opo_listen_to_host(lookup);
    else
        opo_listen(CALLBACK_TASK_CREATE, (Routine)on_task_create, SET_SOMETIMES);
    return true;
}

static void finalize_tool(ToolData *data)
{
    opo_forget_devices();
}

/* With a tool, LLVM's library does more at each construct, and no longer loads Archer for the thread sanitizer. */
static bool is_wanted(const char *library)
{
    const char *others = getenv("OMP_TOOL_LIBRARIES");
    bool is_llvm = library && (!strncmp(library, "LLVM", 4) || !strncmp(library, "Intel", 5));
    return !(others && *others) && !(is_llvm && (!__tgt_register_lib || __tsan_init));
}

/* Weak, so that one in the program takes its place. One in a shared library is asked first. */
__attribute__((weak, visibility("default"))) Tool *ompt_start_tool(unsigned version, const char *library)
{
    static Tool tool = {initialize_tool, finalize_tool, {0}};
    /* Without Archer, which LLVM's library loads only if there is no tool, the thread sanitizer sees false races. */
    if (opo_listen_to_host)
        return &opl_mixes_with_probes && __tsan_init ? NULL : &tool;
    opari_py_saved saved = opari_py_save();
    StartTool next = dlsym ? (StartTool)dlsym(RTLD_NEXT, "ompt_start_tool") : NULL;
    Tool *other = next ? next(version, library) : NULL;
    opari_py_restore(saved);
    return other ? other : is_wanted(library) ? &tool : NULL;
}
