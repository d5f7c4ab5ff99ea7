/* Answers to the name libomp.so where no file of that name can be found; ompt/library_name.c says why.
 * LLVM's offloading library asks it for one function, and the OpenMP library that is loaded has the real one. */
#define _GNU_SOURCE
#include <dlfcn.h>

static void own_connect(void *tool)
{
    void (*connect)(void *) = (void (*)(void *))dlsym(RTLD_DEFAULT, "ompt_libomp_connect");
    if (connect && connect != own_connect)
        connect(tool);
}

void ompt_libomp_connect(void *tool) __attribute__((alias("own_connect")));
