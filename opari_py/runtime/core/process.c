/* The one state that all copies of the runtime in a process share, from the first copy's loading to the last's end.
 *
 * The state follows a page whose name shows in /proc/self/maps. So copies find it whatever their symbols' scope, and
 * no library has to be kept loaded for its sake. Only the sampler starts a thread or installs a signal handler.
 */
#include "census.h"
#include "circumstances.h"
#include "counters.h"
#include "filter.h"
#include "folder.h"
#include "frames.h"
#include "node.h"
#include "paths.h"
#include "store.h"
#include "system.h"
#include "thread_hooks.h"
#include "unprobed.h"
#include "usage.h"
#include "warnings.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CLOSE_ON_EXEC 1u /* MFD_CLOEXEC, which old C libraries lack */
#define LAST_LOCK_NS 1000000000
#define DEFAULT_THROTTLE_NS 500

Core *opy_core;
unsigned opy_copy;
/* What the link flags ask for, so that the archive's place on the command line does not matter. */
__attribute__((visibility("hidden"), used)) const char opari_py_anchor = 0;

/* Once pthread_key_create is linked, as it is for us, GCC's libraries take a program for threaded and call these
   through weak references. A static link would leave those null, and even a serial Fortran program would crash. */
typedef void (*AnyFunction)(void);
__attribute__((used)) static const AnyFunction weakly_referenced_by_gcc[] = {
    (AnyFunction)pthread_cond_broadcast, (AnyFunction)pthread_cond_destroy,  (AnyFunction)pthread_cond_init,
    (AnyFunction)pthread_cond_signal,    (AnyFunction)pthread_cond_wait,     (AnyFunction)pthread_create,
    (AnyFunction)pthread_getspecific,    (AnyFunction)pthread_join,          (AnyFunction)pthread_key_delete,
    (AnyFunction)pthread_mutex_destroy,  (AnyFunction)pthread_mutex_init,    (AnyFunction)pthread_mutex_lock,
    (AnyFunction)pthread_mutex_trylock,  (AnyFunction)pthread_mutex_unlock,  (AnyFunction)pthread_once,
    (AnyFunction)pthread_self,           (AnyFunction)pthread_setspecific,
};

opari_py_saved opari_py_save(void)
{
    opari_py_saved saved = {.error = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved.cancel_state);
    return saved;
}

void opari_py_restore(opari_py_saved saved)
{
    pthread_setcancelstate(saved.cancel_state, NULL);
    errno = saved.error;
}

/* A team's threads meet each new region together, and the lock is held for microseconds. A yield at once would give a
 * busy core to another process for milliseconds. */
void opari_py_lock(int *lock)
{
    enum { LOOKS_BEFORE_YIELDING = 50000 };
    unsigned looks = 0;
    while (__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE)) {
        while (__atomic_load_n(lock, __ATOMIC_RELAXED)) {
            if (++looks > LOOKS_BEFORE_YIELDING)
                sched_yield();
        }
    }
}

void opari_py_unlock(int *lock)
{
    STORE(*lock, 0);
}

/* Signals wait meanwhile: a handler that left by siglongjmp would keep the lock for ever. A fault cannot wait. */
opari_py_saved opy_lock(int *lock, sigset_t *earlier_mask)
{
    opari_py_saved saved = opari_py_save();
    sigset_t signals;
    sigfillset(&signals);
    for (const int *fault = (const int[]){SIGSEGV, SIGBUS, SIGSYS, SIGTRAP, SIGFPE, 0}; *fault; fault++)
        sigdelset(&signals, *fault);
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, &signals, &mask);
    opari_py_lock(lock);
    *earlier_mask = mask;
    return saved;
}

void opy_unlock(int *lock, const sigset_t *earlier_mask, opari_py_saved saved)
{
    sigset_t mask = *earlier_mask;
    opari_py_unlock(lock);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    opari_py_restore(saved);
}

opari_py_saved opy_lock_recording(void)
{
    return opy_lock(&opy_core->recording.lock, &opy_core->recording.holders_mask);
}

void opy_unlock_recording(opari_py_saved saved)
{
    opy_unlock(&opy_core->recording.lock, &opy_core->recording.holders_mask, saved);
}

typedef struct {
    const char *landmark;
    uintptr_t address;
} LandmarkSearch;

static bool is_landmark(const char *mapping, void *data)
{
    LandmarkSearch *search = data;
    if (strstr(mapping, " /memfd:") && strstr(mapping, search->landmark))
        search->address = (uintptr_t)strtoull(mapping, NULL, 16);
    return search->address != 0;
}

static Core *find_core(const char *landmark, size_t page)
{
    LandmarkSearch search = {landmark, 0};
    opy_each_line("/proc/self/maps", is_landmark, &search);
    return search.address ? (Core *)(search.address + page) : NULL;
}

static Core *make_core(const char *landmark, size_t page)
{
    char *start = mmap(NULL, page + sizeof(Core), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    Core *core = (Core *)(start + page);
    if (pthread_key_create(&core->thread_key, NULL))
        return NULL;
    core->recording.pid = getpid();
    core->recording.loaded_ns = opari_py_monotonic_ns();
    opy_remember_standard_error(core);
    opy_reset_hooks_lock(core);
    /* Without the landmark each copy writes a profile of its own in the same run. */
    int file = (int)syscall(SYS_memfd_create, landmark, CLOSE_ON_EXEC);
    if (file >= 0) {
        (void)mmap(start, page, PROT_NONE, MAP_PRIVATE | MAP_FIXED, file, 0);
        close(file);
    }
    return core;
}

/* The parent's profile stays mapped, but nothing in the child points to it any more. */
static void begin_child(void)
{
    Core *core = opy_core;
    if (core->recording.pid != getpid()) {
        for (Thread *thread = core->recording.threads; thread; thread = thread->next)
            opy_close_counters(thread);
        for (const Sampler *sampler = core->recording.samplers; sampler; sampler = sampler->next)
            opy_close_event(sampler->ring ? sampler->faults : -1);
        memset(&core->recording, 0, sizeof core->recording);
        core->recording.pid = getpid();
        core->recording.loaded_ns = opari_py_monotonic_ns();
        core->arena_lock = 0;
        core->arena_left = 0;
        core->generation++;
        opy_reset_hooks_lock(core);
    }
    opy_forget_thread();
}

static void attach_once(void)
{
    opari_py_saved saved = opari_py_save();
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char landmark[64];
    snprintf(landmark, sizeof landmark, LANDMARK_PREFIX STATE_VERSION "-%zu-%zu.", sizeof(Core), sizeof(Thread));
    Core *core = find_core(landmark, page);
    if (core || (core = make_core(landmark, page))) {
        opy_core = core;
        opy_watch_threads();
        pthread_atfork(NULL, NULL, begin_child);
        opari_py_lock(&core->recording.lock);
        __atomic_add_fetch(&core->copies, 1, __ATOMIC_ACQ_REL);
        opy_copy = core->loads++;
        if (core->recording.header) {
            opy_return_to_node();
            core->recording.header->finished = false;
        } else {
            opy_choose_run();
        }
        opari_py_unlock(&core->recording.lock);
    }
    opari_py_restore(saved);
}

bool opari_py_attach(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, attach_once);
    return opy_core != NULL;
}

opari_py_process opari_py_this_process(void)
{
    return (opari_py_process){.copy = opy_copy, .copies = LOAD(opy_core->copies), .forks = opy_core->generation,
                              .lock = &opy_core->recording.adapters_lock, .has_filter = opy_core->rules != NULL};
}

/* Reads a number from the environment. False, with `value` unchanged, if it is not set or makes no sense. */
bool opy_setting(const char *name, uint64_t least, uint64_t most, const char *meaning, uint64_t *value)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return false;
    char *end;
    unsigned long long number = strtoull(text, &end, 10);
    if (*end || number < least || number > most) {
        opari_py_warn("bad-setting", "%s=%s is ignored; give %s", name, text, meaning);
        return false;
    }
    *value = number;
    return true;
}

static void configure(Core *core)
{
    opy_configure_trace();
    opy_configure_paths();
    opy_configure_metrics();
    opy_configure_sampling();
    /* A trace, ours or a vendor's, is asked for to see every event. */
    core->throttle_ns = core->chunk_size || opy_has_ranges() ? 0 : DEFAULT_THROTTLE_NS;
    opy_setting("OPARI_PY_THROTTLE", 0, 1000000000, "nanoseconds, or 0 for off", &core->throttle_ns);
    opy_choose_clock();
    opy_read_filter();
    core->configured = true;
}

/* At the process's first probe, under the lock. Nothing is written before. */
bool opy_start(void)
{
    Recording *recording = &opy_core->recording;
    if (!recording->started) {
        recording->started = true;
        if (!opy_core->configured)
            configure(opy_core);
        opy_choose_run();
        if (opy_open_store()) {
            recording->header->finished = !LOAD(opy_core->copies);
            recording->header->off_word = LOAD(opy_core->off_word);
            opy_open_trace();
            opy_record_circumstances();
            opy_store_census();
            opy_store_warnings();
        }
    }
    return recording->header != NULL;
}

/* A signal handler that calls exit may have interrupted the lock's holder. */
static bool lock_in_time(int *lock)
{
    for (uint64_t start = opari_py_monotonic_ns(); __atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE); sched_yield()) {
        if (opari_py_monotonic_ns() - start > LAST_LOCK_NS)
            return false;
    }
    return true;
}

/* Other threads may still be running, so open regions are left for the reader to close. */
void opari_py_finish(void)
{
    /* A child made without the fork handlers still has its parent's profile. */
    if (!opari_py_attach() || opy_core->recording.pid != getpid())
        return;
    Recording *recording = &opy_core->recording;
    Thread *thread = pthread_getspecific(opy_core->thread_key);
    opari_py_saved saved = opari_py_save();
    bool claimed = claim(thread), was_shut_out = opy_local.shut_out;
    /* The program may have its own `open` or `write`, with probes in it. */
    opy_local.shut_out = true;
    if (claimed && thread->reads_counters)
        opy_settle_all(thread);
    bool locked = lock_in_time(&recording->lock);
    if (recording->header) {
        if (locked) {
            opy_record_library();
            opy_note_use_of_mpi();
            opy_take_all_usage();
            opy_close_intervals();
        }
        opy_calibrate(recording->header);
        recording->header->finished = true;
        opy_write_buffers();
        if (locked)
            opy_store_warnings();
        opy_write_unmapped();
    }
    if (locked)
        opari_py_unlock(&recording->lock);
    if (claimed)
        release(thread);
    opy_local.shut_out = was_shut_out;
    opari_py_restore(saved);
}

void opari_py_finish_if_idle(void)
{
    const Thread *thread = opy_core ? pthread_getspecific(opy_core->thread_key) : NULL;
    if (opy_core && (!thread || thread->top == thread->frames))
        opari_py_finish();
}

static void leave_node(void)
{
    Recording *recording = &opy_core->recording;
    if (recording->pid != getpid() || !recording->place.hold)
        return;
    opari_py_saved saved = opari_py_save();
    bool was_shut_out = opy_local.shut_out;
    opy_local.shut_out = true;
    if (lock_in_time(&recording->lock)) {
        opy_leave_node();
        opari_py_unlock(&recording->lock);
    }
    opy_local.shut_out = was_shut_out;
    opari_py_restore(saved);
}

/* Priority 101 is the first to start and the last to end, around the program's own. */
__attribute__((constructor(101))) static void load_copy(void)
{
    if (!opari_py_attach())
        return;
    opy_find_thread_offset();
    opy_load_ranges();
    opy_collect_census();
    /* The serial code ahead of the first probe is to be sampled too. */
    if (opy_is_sampling_wanted() && !opy_local.thread)
        opy_adopt_thread(-1);
}

__attribute__((destructor(101))) static void unload_copy(void)
{
    if (!opy_core)
        return;
    if (LOAD(opy_core->copies) == 1 && opy_owes_census())
        opari_py_now();
    opy_stop_collector();
    opy_unwatch_threads();
    if (__atomic_sub_fetch(&opy_core->copies, 1, __ATOMIC_ACQ_REL) == 0) {
        opari_py_finish();
        leave_node();
    }
}
