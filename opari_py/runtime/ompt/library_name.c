/* Lets LLVM's offloading library find the OpenMP library, without which it tells no tool of any device.
 *
 * It opens "libomp.so" by that name. Debian calls the library libomp.so.5 and keeps the link outside the loader's
 * path, and a program's RUNPATH does not serve its libraries. Once this module has opened the library by that name,
 * the loader knows the name for all.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>

/* Only the copy that `run --ompt` preloads may load anything: it has ompt_alias/ beside it. */
#ifndef OPARI_PY_MAY_LOAD
#define OPARI_PY_MAY_LOAD 0
#endif

#pragma weak dlsym
#pragma weak dlerror

extern void __tgt_register_lib(void *images) __attribute__((weak));

static void name_openmp_library(void)
{
    if (!__tgt_register_lib || !dlsym)
        return;
    int error = errno;
    /* Naming dlopen would draw a warning from every static link. */
    void *(*open_library)(const char *, int) = (void *(*)(const char *, int))dlsym(RTLD_DEFAULT, "dlopen");
    if (!open_library || !open_library("libomp.so", RTLD_LAZY | (OPARI_PY_MAY_LOAD ? 0 : RTLD_NOLOAD)))
        dlerror();
    errno = error;
}

/* Ahead of the constructor that registers the program's device code, which has priority 101. */
__attribute__((section(".init_array.00100"), used)) static void (*const before_offloading)(void) = name_openmp_library;
