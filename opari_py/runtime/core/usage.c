/* Read when a thread starts and ends, and when the process does: never by the usual probe. */
#include "usage.h"
#include "clock.h"
#include "store.h"
#include "system.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOST_CORES 8192
/* The delay is in a file, and reading that takes as long as making a thread. Nested teams make very many. */
#define WORTH_A_FILE_NS 5000000
/* The kernel's number for the CPU-time clock of any thread of this process. */
#define CPU_CLOCK_OF(id) ((clockid_t)(~(unsigned)(id) << 3 | 6))

/* The fact `cores MASK`, in hex digits with the lowest cores first. Threads with one mask share it. Wants the lock. */
static uint32_t allowed_cores(pid_t id)
{
    enum { MASK_BYTES = MOST_CORES / 8 };
    unsigned char *mask = (unsigned char *)opy_core->scratch;
    char *text = opy_core->scratch + MASK_BYTES;
    long size = syscall(SYS_sched_getaffinity, id, MASK_BYTES, mask);
    while (size > 0 && !mask[size - 1])
        size--;
    if (size <= 0)
        return 0;
    uint64_t hash = opari_py_hash(0, mask, (size_t)size);
    uintptr_t cell = (uintptr_t)opari_py_table_get(&opy_core->recording.core_sets, hash, 0);
    if (cell)
        return (uint32_t)cell;
    size_t length = (size_t)(stpcpy(text, "cores ") - text);
    for (long i = 0; i < size; i++) {
        text[length++] = "0123456789abcdef"[mask[i] >> 4];
        text[length++] = "0123456789abcdef"[mask[i] & 15];
    }
    if ((cell = opy_store_text(TAG_FACT, 0, text, length)))
        opari_py_table_put(&opy_core->recording.core_sets, hash, 0, (void *)cell);
    return (uint32_t)cell;
}

static const char *task_file(char *path, size_t capacity, pid_t id, const char *name)
{
    snprintf(path, capacity, "/proc/self/task/%d/%s", (int)id, name);
    return path;
}

static uint64_t delay_ns(pid_t id)
{
    char path[64], text[96];
    bool is_read = opy_read_file(task_file(path, sizeof path, id, "schedstat"), text, sizeof text) > 0;
    const char *second = is_read ? strchr(text, ' ') : NULL;
    return second ? strtoull(second, NULL, 10) : 0;
}

/* The thread's figures are totals, so taking them again replaces them. Wants the lock. */
static void store_usage(Thread *thread, uint64_t delay, uint64_t preemptions, int last_core)
{
    UsageCell *usage = thread->usage;
    usage->cpu_ns = thread->earlier_usage.cpu_ns + opy_nanoseconds_on(CPU_CLOCK_OF(thread->system_id));
    usage->delay_ns = thread->earlier_usage.delay_ns + delay;
    usage->preemptions = thread->earlier_usage.preemptions + preemptions;
    usage->last_core = last_core;
    usage->allowed = allowed_cores(thread->system_id) ?: usage->allowed;
    usage->is_whole = true;
}

void opy_begin_usage(Thread *thread)
{
    uint32_t index;
    thread->adopted_ns = opari_py_monotonic_ns();
    opari_py_saved saved = opy_lock_recording();
    if (thread->usage || (thread->usage = opy_take_cells(1, &index))) {
        thread->system_id = (pid_t)syscall(SYS_gettid);
        thread->earlier_usage = *thread->usage;
        thread->usage->thread = thread->index;
        thread->usage->allowed = allowed_cores(thread->system_id);
        thread->usage->last_core = sched_getcpu();
        thread->usage->is_whole = false;
        STORE(thread->usage->tag, TAG_USAGE);
    }
    opy_unlock_recording(saved);
}

void opy_end_usage(Thread *thread)
{
    struct rusage own = {0};
    if (!thread->system_id)
        return;
    getrusage(RUSAGE_THREAD, &own);
    bool is_brief = opari_py_monotonic_ns() - thread->adopted_ns < WORTH_A_FILE_NS;
    uint64_t delay = is_brief ? 0 : delay_ns(thread->system_id);
    opari_py_saved saved = opy_lock_recording();
    store_usage(thread, delay, (uint64_t)own.ru_nivcsw, sched_getcpu());
    thread->system_id = 0;
    opy_unlock_recording(saved);
}

static bool read_preemptions(const char *line, void *count)
{
    static const char label[] = "nonvoluntary_ctxt_switches:";
    bool is_found = !strncmp(line, label, strlen(label));
    if (is_found)
        *(uint64_t *)count = strtoull(line + strlen(label), NULL, 10);
    return is_found;
}

void opy_take_all_usage(void)
{
    Header *header = opy_core->recording.header;
    for (Thread *thread = opy_core->recording.threads; thread; thread = thread->next) {
        char path[64];
        uint64_t core = (uint64_t)-1, preemptions = 0;
        pid_t id = thread->system_id;
        if (thread->usage)
            thread->usage->was_alive = id != 0;
        if (!id || !opy_nanoseconds_on(CPU_CLOCK_OF(id)))
            continue;
        opy_stat_field(task_file(path, sizeof path, id, "stat"), STAT_LAST_CORE, &core);
        opy_each_line(task_file(path, sizeof path, id, "status"), read_preemptions, &preemptions);
        store_usage(thread, delay_ns(id), preemptions, (int)core);
    }
    opy_stat_field("/proc/self/stat", STAT_THREADS, &header->live_threads);
    /* The sampler's helper is none of the program's. */
    const Collector *collector = &opy_core->recording.collector;
    header->live_threads -= header->live_threads > 1 && LOAD(collector->owner);
    header->cpu_ns = opy_nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID) - LOAD(collector->cpu_ns);
}
