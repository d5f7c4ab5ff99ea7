/* Has no OpenMP. Each argument is a letter for the mode of dlopen, and a library whose `work` is then called. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

extern void GOMP_parallel(void) __attribute__((weak));
extern void omp_set_lock(void) __attribute__((weak));

int main(int count, char **words)
{
    int (*works[32])(void) = {0};
    for (int i = 1; i < count; i++) {
        char mode = *words[i];
        int flags = mode == 'l' ? RTLD_LAZY : mode == 'g' ? RTLD_NOW | RTLD_GLOBAL : mode == 'd' ? RTLD_LAZY | RTLD_DEEPBIND : RTLD_NOW;
        void *library = dlopen(words[i] + 1, flags);
        if (!library)
            return puts(dlerror());
        works[i] = (int (*)(void))dlsym(library, "work");
        if (mode == 'c') {
            printf("%d\n", works[i]());
            works[i] = NULL;
            dlclose(library);
        }
    }
    for (int i = 1; i < count; i++) {
        if (works[i])
            printf("%d\n", works[i]());
    }
    printf("%d %d %d %d\n", !!GOMP_parallel, !!omp_set_lock, !!dlsym(RTLD_DEFAULT, "GOMP_barrier"), !!dlsym(RTLD_DEFAULT, "ompt_start_tool"));
}
