/* A record for each thread that reaches a probe. The records of ended threads are used again. */
#include "counters.h"
#include "frames.h"
#include "overhead.h"
#include "store.h"
#include "thread_hooks.h"
#include "usage.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FIRST_FRAMES 32
#define FIRST_SLOTS 64
/* Deeper than any machine stack goes: only a region that is entered and never left gets here. */
#define MOST_FRAMES (1u << 21)

__thread Local opy_local;
intptr_t opy_thread_offset;
/* This copy's own, because its destructor goes when the copy is unloaded. */
static pthread_key_t exit_key;
static bool watching;

static void thread_ended(void *record)
{
    Thread *thread = record;
    opy_call_end_hooks();
    opy_local.thread = NULL;
    if (--thread->holders || !claim(thread))
        return;
    Recording *recording = &opy_core->recording;
    opari_py_saved saved = opari_py_save();
    opy_local.shut_out = true;
    pthread_setspecific(opy_core->thread_key, NULL);
    opy_end_sampling(thread);
    opy_close_all(thread);
    opy_close_counters(thread);
    opy_end_usage(thread);
    thread->team = NULL;
    release(thread);
    opari_py_lock(&recording->lock);
    thread->next_idle = recording->idle_threads;
    recording->idle_threads = thread;
    opari_py_unlock(&recording->lock);
    opy_local.shut_out = false;
    opari_py_restore(saved);
}

void opy_find_thread_offset(void)
{
#if defined(__x86_64__) && defined(__LP64__)
    extern const ElfW(Ehdr) __ehdr_start __attribute__((weak, visibility("hidden")));
    intptr_t own_pointer;
    __asm__("mov %%fs:0, %0" : "=r"(own_pointer));
    if (&__ehdr_start && (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff == getauxval(AT_PHDR))
        opy_thread_offset = (intptr_t)&opy_local.thread - own_pointer;
#endif
}

void opy_watch_threads(void)
{
    STORE(watching, pthread_key_create(&exit_key, thread_ended) == 0);
}

void opy_unwatch_threads(void)
{
    if (__atomic_exchange_n(&watching, false, __ATOMIC_ACQ_REL))
        pthread_key_delete(exit_key);
}

/* In a forked child, whose record belongs to the parent. */
void opy_forget_thread(void)
{
    opy_local.thread = NULL;
    opy_local.shut_out = false;
    pthread_setspecific(opy_core->thread_key, NULL);
    if (watching)
        pthread_setspecific(exit_key, NULL);
}

static Thread *reuse_thread(int member)
{
    for (Thread **link = &opy_core->recording.idle_threads; *link; link = &(*link)->next_idle) {
        Thread *thread = *link;
        /* A member of a team that one of the program's own threads forked has no number of its own. */
        bool fits = thread->cell->member == member || (member > 0 && thread->cell->member < 0 && thread->seats.count);
        if (fits && (!thread->seat || team_has_joined(thread->seat))) {
            *link = thread->next_idle;
            return thread;
        }
    }
    return NULL;
}

static Thread *new_thread(int member)
{
    Thread *thread = opari_py_allocate(sizeof *thread);
    if (!thread || !(thread->frames = opari_py_allocate(FIRST_FRAMES * sizeof(Frame))) ||
        !(thread->slots = opari_py_allocate(FIRST_SLOTS * sizeof(Slot))) ||
        !(thread->cell = opy_take_cells(1, &thread->index)))
        return NULL;
    thread->slot_mask = FIRST_SLOTS - 1;
    thread->last_frame = thread->frames + FIRST_FRAMES - 1;
    thread->top = thread->frames;
    thread->top->kind = FRAME_ROOT;
    thread->cell->member = member;
    thread->cell->last = read_clock();
    thread->cell->off_seen = ticks_off(LOAD(opy_core->off_word), thread->cell->last);
    charge_next_to(thread, thread->top);
    if (member == 0)
        opy_follow_node(thread, &thread->cell->outside, NULL, 0);
    STORE(thread->cell->tag, TAG_THREAD);
    thread->next = opy_core->recording.threads;
    opy_core->recording.threads = thread;
    return thread;
}

static Thread *take_thread(int member)
{
    Recording *recording = &opy_core->recording;
    bool is_main = syscall(SYS_gettid) == getpid();
    Thread *thread = NULL;
    opari_py_lock(&recording->lock);
    bool is_first = !recording->threads;
    if (opy_start() && !(thread = reuse_thread(is_main ? 0 : member)))
        thread = new_thread(is_main ? 0 : -1);
    opari_py_unlock(&recording->lock);
    if (thread) {
        opy_start_tracing(thread);
        opy_open_counters(thread);
        opy_begin_usage(thread);
        thread->marks_ranges = opy_has_ranges();
        if (is_first)
            opy_measure_probes(thread, recording->header);
        opy_start_sampling(thread);
        thread->takes_long_way |= thread->reads_counters || thread->marks_ranges || thread->sampler;
    }
    return thread;
}

/* `member` is the thread's number in an outermost team, or -1. */
COLD Thread *opy_adopt_thread(int member)
{
    if (opy_local.shut_out)
        return NULL;
    opy_local.shut_out = true;
    opari_py_saved saved = opari_py_save();
    Thread *thread = NULL;
    bool is_new = opari_py_attach() && !(thread = pthread_getspecific(opy_core->thread_key));
    if (is_new) {
        thread = take_thread(member);
        pthread_setspecific(opy_core->thread_key, thread);
    }
    if (thread) {
        thread->holders++;
        if (LOAD(watching))
            pthread_setspecific(exit_key, thread);
        opy_local.thread = thread;
        opy_local.shut_out = false;
        if (is_new)
            opy_announce_thread();
    }
    opari_py_restore(saved);
    return thread;
}

Thread *opy_add_courier(void)
{
    opari_py_lock(&opy_core->recording.lock);
    Thread *courier = opy_core->recording.header ? new_thread(MEMBER_COURIER) : NULL;
    opari_py_unlock(&opy_core->recording.lock);
    if (courier)
        opy_start_tracing(courier);
    return courier;
}

COLD bool opy_grow_frames(Thread *thread)
{
    size_t count = (size_t)(thread->last_frame - thread->frames) + 1;
    Frame *frames = count < MOST_FRAMES ? opari_py_allocate(2 * count * sizeof *frames) : NULL;
    if (!frames) {
        opy_lose(LOST_VISITS);
        return false;
    }
    thread->frames = memcpy(frames, thread->frames, count * sizeof *frames);
    thread->top = frames + count - 1;
    thread->last_frame = frames + 2 * count - 1;
    return true;
}
