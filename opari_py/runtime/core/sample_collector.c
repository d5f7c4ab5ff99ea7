/* The helper thread that empties the rings, so that a kill loses at most one round's samples.
 *
 * It exists only while some thread is sampled: a process lasts as long as any of its threads. It runs in the code of
 * the copy that started it, so that copy ends it before it is unloaded, and the next probe in another starts it again.
 */
#include "sampler.h"
#include "clock.h"
#include "store.h"
#include "thread_hooks.h"
#include "threads.h"

#include <link.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A round comes after this many periods, which is a quarter of a ring. */
#define PERIODS_IN_ROUND 16
#define LONGEST_ROUND_NS 50000000
#define HIGHEST_RATE 10000
#define LAST_ROUND_S 2

bool opy_is_sampling_wanted(void)
{
    const char *rate = getenv("OPARI_PY_SAMPLE");
    return rate && *rate && strcmp(rate, "0");
}

void opy_configure_sampling(void)
{
    uint64_t rate = 0, keeps_registers = 0;
    opy_setting("OPARI_PY_SAMPLE_REGISTERS", 0, 1, "0 or 1", &keeps_registers);
    opy_core->keeps_registers = keeps_registers;
    opy_setting("OPARI_PY_SAMPLE", 0, HIGHEST_RATE, "samples a second, up to 10000", &rate);
    opy_core->sample_period_ns = rate ? 1000000000 / rate : 0;
}

static void collect_record(RingRecord record, SampleNote note, uint64_t unloads)
{
    const Sampler *sampler = record.sampler;
    uint64_t amount = opy_core->sample_period_ns * (sampler->is_timed ? record_header(record).misc : 1);
    Reach reach = note.state != SAMPLE_WORK ? REACH_LEAF : note.is_serial ? REACH_ROOT : REACH_OWN_CODE;
    if (record_word(record, WORD_STACK_BYTES) == FAULT_STACK_BYTES) {
        note = (SampleNote){.path = note.path, .state = SAMPLE_FAULTS, .working = 1};
        amount = FAULTS_PER_SAMPLE;
        reach = REACH_OWN_CODE;
    }
    CallStack stack;
    opy_read_stack(record, reach, unloads, &stack);
    uint32_t place = opy_store_sample(sampler, &note, &stack, amount);
    if (opy_core->keeps_registers && note.state == SAMPLE_WORK && !note.is_serial)
        opy_store_snapshot(record, note.path, place);
}

static void empty_ring(Sampler *sampler, uint64_t unloads)
{
    uint64_t head = LOAD(sampler->ring->data_head);
    RingRecord record = {sampler, sampler->ring->data_tail};
    for (unsigned size; record.position < head && (size = record_header(record).size); record.position += size) {
        SampleNote note = {.state = SAMPLE_LOST, .working = 1};
        /* The count follows the header and an id. */
        if (record_header(record).type == PERF_RECORD_LOST)
            opy_store_sample(sampler, &note, &(CallStack){.depth = 0}, record_word(record, 2));
        if (record_header(record).type != PERF_RECORD_SAMPLE)
            continue;
        if (!opy_take_note(record, &note) && !opy_take_note(record, &note))
            break;
        if (!note.is_dropped)
            collect_record(record, note, unloads);
    }
    STORE(sampler->ring->data_tail, record.position);
}

/* Called by the loader, which unloads nothing meanwhile. */
static int empty_rings(struct dl_phdr_info *first_module, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (Sampler *sampler = LOAD(opy_core->recording.samplers); sampler; sampler = sampler->next) {
        bool has_ended = LOAD(sampler->has_ended);
        if (!LOAD(sampler->ring))
            continue;
        empty_ring(sampler, first_module->dlpi_subs);
        if (has_ended) {
            opy_close_source(sampler);
            STORE(sampler->is_taken, false);
        }
    }
    return 1;
}

static bool is_anyone_sampled(void)
{
    const Sampler *sampler = LOAD(opy_core->recording.samplers);
    while (sampler && !LOAD(sampler->is_taken))
        sampler = sampler->next;
    return sampler != NULL;
}

/* False if it is still needed. */
static bool resign(Collector *collector)
{
    opari_py_saved saved = opy_lock_recording();
    bool is_done = !is_anyone_sampled() && !LOAD(collector->is_stopping);
    if (is_done) {
        pthread_detach(pthread_self());
        STORE(collector->owner, 0);
    }
    opy_unlock_recording(saved);
    return is_done;
}

static void *collect(void *unused)
{
    Collector *collector = &opy_core->recording.collector;
    /* The program may have its own `malloc` or `write`, with probes in it. */
    opy_local.shut_out = true;
    prctl(PR_SET_NAME, "opari-py");
    uint64_t round_ns = PERIODS_IN_ROUND * opy_core->sample_period_ns, earlier_ns = collector->cpu_ns;
    struct timespec pause = {0, round_ns < LONGEST_ROUND_NS ? (long)round_ns : LONGEST_ROUND_NS};
    for (bool is_last = false; !is_last;) {
        opy_tend_signal();
        syscall(SYS_futex, &collector->is_stopping, FUTEX_WAIT_PRIVATE, 0, &pause);
        is_last = LOAD(collector->is_stopping);
        opy_hold_loader();
        dl_iterate_phdr(empty_rings, NULL);
        opy_release_loader();
        STORE(collector->cpu_ns, earlier_ns + opy_nanoseconds_on(CLOCK_THREAD_CPUTIME_ID));
        is_last = is_last || (!is_anyone_sampled() && resign(collector));
    }
    return unused;
}

static bool has_stopped_collecting;

void opy_ensure_collector(void)
{
    static bool guards_forks;
    Collector *collector = &opy_core->recording.collector;
    unsigned nobody = 0;
    if (LOAD(collector->owner) || LOAD(has_stopped_collecting) ||
        !__atomic_compare_exchange_n(&collector->owner, &nobody, opy_copy + 1, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return;
    opari_py_saved saved = opari_py_save();
    /* A child that is forked in a round would find the loader locked for ever. */
    if (!guards_forks)
        guards_forks = !pthread_atfork(opy_hold_loader, opy_release_loader, NULL);
    /* None of the program's signals may go to the helper, which inherits this mask. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    collector->is_stopping = false;
    collector->is_running = !pthread_create(&collector->thread, NULL, collect, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!collector->is_running)
        opari_py_warn("no-samples", "there are no samples: no thread could be started to collect them");
    opari_py_restore(saved);
}

/* When this copy is unloaded, or the process ends. */
void opy_stop_collector(void)
{
    Collector *collector = &opy_core->recording.collector;
    STORE(has_stopped_collecting, true);
    if (!opy_core->sample_period_ns || opy_core->recording.pid != getpid())
        return;
    opari_py_saved saved = opari_py_save();
    if (LOAD(collector->owner) == opy_copy + 1 && collector->is_running) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += LAST_ROUND_S;
        STORE(collector->is_stopping, true);
        syscall(SYS_futex, &collector->is_stopping, FUTEX_WAKE_PRIVATE, 1);
        if (LOAD(collector->owner) && !pthread_timedjoin_np(collector->thread, NULL, &deadline))
            STORE(collector->owner, 0);
        /* Has each thread's next probe look. */
        for (Sampler *sampler = LOAD(opy_core->recording.samplers); sampler; sampler = sampler->next)
            STORE(sampler->noted, UINT64_MAX);
    }
    opy_return_signal();
    opari_py_restore(saved);
}

static Sampler *take_sampler(Thread *thread)
{
    Recording *recording = &opy_core->recording;
    opari_py_saved saved = opy_lock_recording();
    Sampler *sampler = recording->samplers;
    while (sampler && LOAD(sampler->is_taken))
        sampler = sampler->next;
    if (!sampler && (sampler = opari_py_allocate(sizeof *sampler))) {
        sampler->timer = -1;
        sampler->next = recording->samplers;
        STORE(recording->samplers, sampler);
    }
    if (sampler) {
        sampler->thread = thread;
        sampler->is_main = syscall(SYS_gettid) == getpid();
        sampler->noted = sampler->notes_written = sampler->notes_read = 0;
        sampler->has_ended = false;
        STORE(sampler->is_taken, true);
    }
    opy_unlock_recording(saved);
    return sampler;
}

/* The note `sampled RATE SOURCE`, once for each source that some thread has. */
static void record_source(const Sampler *sampler)
{
    const char *source = !sampler ? "none" : sampler->is_timed ? "timer" : "perf";
    unsigned bit = 1u << (sampler ? sampler->is_timed : 2);
    if (__atomic_fetch_or(&opy_core->recording.collector.sources, bit, __ATOMIC_RELAXED) & bit)
        return;
    char note[64];
    int length = snprintf(note, sizeof note, "sampled %u %s", (unsigned)(1000000000 / opy_core->sample_period_ns), source);
    opari_py_saved saved = opy_lock_recording();
    opy_store_text(TAG_NOTE, 0, note, (size_t)length);
    opy_unlock_recording(saved);
    if (!sampler)
        opari_py_warn("no-samples", "a thread has no samples: perf events are not permitted, and SIGURG is not free");
}

void opy_start_sampling(Thread *thread)
{
    Sampler *sampler = opy_core->sample_period_ns ? take_sampler(thread) : NULL;
    if (!sampler)
        return;
    if (opy_open_source(sampler)) {
        thread->sampler = sampler;
        opy_ensure_collector();
    } else {
        STORE(sampler->is_taken, false);
    }
    record_source(thread->sampler);
}

/* The collector takes what is left, and closes the source. */
void opy_end_sampling(Thread *thread)
{
    Sampler *sampler = thread->sampler;
    if (!sampler)
        return;
    opy_silence_source(sampler);
    opy_note_samples(thread);
    thread->sampler = NULL;
    STORE(sampler->has_ended, true);
}
