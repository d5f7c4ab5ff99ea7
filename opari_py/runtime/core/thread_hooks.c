/* Adapters' hooks for a thread's start and end.
 *
 * A thread may start in one copy of the runtime while the adapter is in another, and the shared state must not point
 * to that one, which may be unloaded. So each copy keeps its own hooks, and marks them with an ELF note. The copy that
 * meets a new thread finds the notes through the loader, which unmaps nothing meanwhile. A copy with hooks then adopts
 * the thread as well, and so sees its end for itself.
 */
#include "thread_hooks.h"
#include "process.h"
#include "threads.h"

#include <link.h>

#define NOTE_OWNER "opari-py"
/* The lock guards against a hook that runs during a fork or its own removal. Never hang the program for that. */
#define PATIENCE_S 5

typedef void (*Greeter)(const Core *core);

/* The note holds a distance, since the loader shows a library before it has relocated it. */
typedef struct {
    ElfW(Nhdr) header;
    char owner[12];
    int32_t distance_to_greeter;
} GreeterNote;

/* Null until this copy has hooks. */
HIDDEN __attribute__((used)) Greeter opy_greeter;
__asm__(".pushsection .note.opari_py, \"a\", %note\n.balign 4\n.long 9, 4, 1\n.asciz \"" NOTE_OWNER "\"\n.balign 4\n"
        ".long opy_greeter - .\n.popsection");

static opari_py_thread_hooks *own_hooks;
static unsigned hooks_added;
/* The hooks up to this number have seen the calling thread's start. */
static __thread unsigned hooks_started;

void opy_reset_hooks_lock(Core *core)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    /* Recursive, because each copy with hooks takes it ahead of a fork. */
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&core->hooks_lock, &attributes);
}

void opy_hold_loader(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_S;
    pthread_mutex_timedlock(&opy_core->hooks_lock, &deadline);
}

/* Does nothing in a thread that gave up waiting. */
void opy_release_loader(void)
{
    pthread_mutex_unlock(&opy_core->hooks_lock);
}

static void call_start_hooks(const Core *core)
{
    if (core != opy_core || !own_hooks || !(opy_local.thread || opy_adopt_thread(-1)))
        return;
    hooks_started = hooks_added;
    for (const opari_py_thread_hooks *hooks = own_hooks; hooks; hooks = hooks->next) {
        if (hooks->start)
            hooks->start();
    }
}

void opy_call_end_hooks(void)
{
    if (!hooks_started)
        return;
    opari_py_saved saved = opari_py_save();
    opy_hold_loader();
    for (const opari_py_thread_hooks *hooks = own_hooks; hooks; hooks = hooks->next) {
        if (hooks->end && hooks->number <= hooks_started)
            hooks->end();
    }
    hooks_started = 0;
    opy_release_loader();
    opari_py_restore(saved);
}

/* Calls `visit`, if there is one, for each copy of the runtime in the module. False if it has none. */
static bool visit_copies(const struct dl_phdr_info *module, void (*visit)(const GreeterNote *note))
{
    bool has_copy = false;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        const char *at = (const char *)(module->dlpi_addr + segment->p_vaddr), *end = at + segment->p_memsz;
        while (segment->p_type == PT_NOTE && end - at >= (ptrdiff_t)sizeof(GreeterNote)) {
            const GreeterNote *note = (const GreeterNote *)at;
            bool is_ours = note->header.n_namesz == sizeof NOTE_OWNER && !strcmp(note->owner, NOTE_OWNER);
            if (is_ours && visit)
                visit(note);
            has_copy |= is_ours;
            at += sizeof note->header + ((note->header.n_namesz + 3) & ~3u) + ((note->header.n_descsz + 3) & ~3u);
        }
    }
    return has_copy;
}

bool opy_has_runtime(const struct dl_phdr_info *module)
{
    return visit_copies(module, NULL);
}

static void greet_from_note(const GreeterNote *note)
{
    Greeter *place = (Greeter *)((uintptr_t)&note->distance_to_greeter + (intptr_t)note->distance_to_greeter);
    Greeter greet = LOAD(*place);
    if (greet)
        greet(opy_core);
}

static int greet_from_module(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size, (void)data;
    visit_copies(module, greet_from_note);
    return 0;
}

void opy_announce_thread(void)
{
    if (!LOAD(opy_core->has_thread_hooks))
        return;
    opy_hold_loader();
    dl_iterate_phdr(greet_from_module, NULL);
    opy_release_loader();
}

void opari_py_add_thread_hooks(opari_py_thread_hooks *hooks)
{
    if (!opari_py_attach())
        return;
    opari_py_saved saved = opari_py_save();
    /* A child that is forked while a start hook runs would find the loader locked for ever. */
    if (!__atomic_exchange_n(&opy_greeter, call_start_hooks, __ATOMIC_ACQ_REL))
        pthread_atfork(opy_hold_loader, opy_release_loader, NULL);
    opy_hold_loader();
    hooks->number = ++hooks_added;
    hooks->next = own_hooks;
    own_hooks = hooks;
    STORE(opy_core->has_thread_hooks, true);
    opy_release_loader();
    opari_py_restore(saved);
}

void opari_py_remove_thread_hooks(opari_py_thread_hooks *hooks)
{
    if (!opy_core)
        return;
    opy_hold_loader();
    opari_py_thread_hooks **link = &own_hooks;
    while (*link && *link != hooks)
        link = &(*link)->next;
    if (*link)
        *link = hooks->next;
    opy_release_loader();
}
