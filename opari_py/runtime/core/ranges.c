/* NVTX and ROCTx. Both keep a stack of named ranges for each thread, through two calls of the same shape. */
#include "ranges.h"
#include "filter.h"
#include "frames.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#pragma weak dlsym
#pragma weak dlerror

#define LONGEST_RANGE_NAME 256

static const struct Vendor {
    const char *name, *push, *pop;
    const char *libraries[2]; /* the newer first */
    const char *root_variable, *usual_root, *folder;
} vendors[] = {
    {"nvtx", "nvtxRangePushA", "nvtxRangePop", {"libnvtx3interop.so.1", "libnvToolsExt.so.1"},
     "CUDA_HOME", "/usr/local/cuda", "lib64"},
    {"roctx", "roctxRangePushA", "roctxRangePop", {"librocprofiler-sdk-roctx.so", "libroctx64.so"},
     "ROCM_PATH", "/opt/rocm", "lib"},
};

/* The library is never closed, and every copy of the runtime finds the same. */
static int (*push_range)(const char *name), (*pop_range)(void);

static bool take_ranges_from(const char *path, const struct Vendor *vendor)
{
    /* Naming dlopen would draw a warning from every static link. */
    void *(*open_library)(const char *, int) = dlsym ? dlsym(RTLD_DEFAULT, "dlopen") : NULL;
    void *library = open_library ? open_library(path, RTLD_LAZY) : NULL;
    if (library && (pop_range = dlsym(library, vendor->pop)))
        push_range = dlsym(library, vendor->push);
    if (dlerror)
        dlerror();
    return push_range != NULL;
}

static void find_ranges_of(const struct Vendor *vendor)
{
    const char *root = getenv(vendor->root_variable);
    char path[PATH_MAX];
    for (size_t i = 0; i < sizeof vendor->libraries / sizeof *vendor->libraries; i++) {
        snprintf(path, sizeof path, "%s/%s/%s", root ? root : vendor->usual_root, vendor->folder, vendor->libraries[i]);
        if (take_ranges_from(vendor->libraries[i], vendor) || take_ranges_from(path, vendor))
            return;
    }
    opari_py_warn("no-ranges", "there are no %s ranges: neither %s nor %s could be loaded; set %s", vendor->name,
                  vendor->libraries[0], vendor->libraries[1], vendor->root_variable);
}

/* In a constructor. At a probe the loader's lock would be taken inside ours, and another thread may do the reverse. */
void opy_load_ranges(void)
{
    const char *wanted = getenv("OPARI_PY_RANGES");
    if (!wanted || !*wanted)
        return;
    opari_py_saved saved = opari_py_save();
    const struct Vendor *vendor = vendors, *end = vendors + sizeof vendors / sizeof *vendors;
    while (vendor < end && strcmp(vendor->name, wanted))
        vendor++;
    if (vendor < end)
        find_ranges_of(vendor);
    else
        opari_py_warn("bad-setting", "OPARI_PY_RANGES=%s is ignored; give nvtx or roctx", wanted);
    opari_py_restore(saved);
}

bool opy_has_ranges(void)
{
    return push_range != NULL;
}

/* As in the report: `parallel for solver.c:12`, or `solve main.c:30` for a user region. */
const char *opy_range_name(Text descriptor, unsigned line)
{
    char *name = push_range ? opari_py_allocate(LONGEST_RANGE_NAME) : NULL;
    if (!name)
        return NULL;
    char label[LONGEST_RANGE_NAME / 2], group[16], number[16], *file = opy_core->scratch;
    opy_field(descriptor, FIELD_GROUP, group, sizeof group);
    bool is_openacc = !strcmp(group, "openacc"), is_directive = is_openacc || !strcmp(group, "openmp");
    if (is_directive || !opy_field(descriptor, FIELD_NAME, label, sizeof label))
        opy_field(descriptor, FIELD_CONSTRUCT, label, sizeof label);
    opy_field(descriptor, FIELD_FILE, file, sizeof opy_core->scratch);
    opy_field(descriptor, FIELD_LINE, number, sizeof number);
    line = line ? line : (unsigned)strtoul(number, NULL, 10);
    const char *slash = strrchr(file, '/');
    snprintf(name, LONGEST_RANGE_NAME, line ? "%s%s %s:%u" : "%s%s", is_openacc ? "acc " : "", label,
             slash ? slash + 1 : file, line);
    return name;
}

void opy_begin_range(Thread *thread, Frame *frame)
{
    const char *name = known_slot(thread, frame->id)->region->range_name;
    if (name && push_range) {
        opari_py_saved saved = opari_py_save();
        push_range(name);
        opari_py_restore(saved);
        frame->has_range = true;
    }
}

void opy_end_range(Frame *frame)
{
    if (frame->has_range && pop_range) {
        opari_py_saved saved = opari_py_save();
        pop_range();
        opari_py_restore(saved);
        frame->has_range = false;
    }
}
