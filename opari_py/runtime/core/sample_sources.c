/* Where samples come from. Both sources count a thread's CPU time, so neither wakes a thread that sleeps.
 *
 * The kernel's task clock needs no signal and no hardware counter. Where perf events are forbidden, a timer raises
 * SIGURG, which is ignored by default: one that is left over after an exec, or once the handler has gone, does nothing.
 */
#include "counters.h"
#include "process.h"
#include "sampler.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

#define TIMER_SIGNAL SIGURG
/* Serial code is unwound to its root, and a team's only out of a library. */
#define MAIN_STACK_BYTES 16384
#define MEMBER_STACK_BYTES 4096
#define RECORDS_IN_RING 64
#define FEWEST_RECORDS_IN_RING 4

#if defined(__x86_64__)
#define WANTED_REGISTERS 0xff00ffu /* the sixteen general ones */
#elif defined(__aarch64__)
#define WANTED_REGISTERS (UINT64_C(7) << 29)
#else
#define WANTED_REGISTERS 0
#endif

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t mapped_size(const Sampler *sampler)
{
    return page_size() + (sampler->word_mask + 1) * sizeof(uint64_t);
}

/* `event` is -1 for a ring that the kernel does not fill. */
static void *map_ring(Sampler *sampler, int event, uint64_t records)
{
    uint64_t bytes = records * sampler->stack_bytes;
    sampler->word_mask = (bytes < page_size() ? page_size() : bytes) / sizeof(uint64_t) - 1;
    int flags = event < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    char *ring = mmap(NULL, mapped_size(sampler), PROT_READ | PROT_WRITE, flags, event, 0);
    sampler->words = (uint64_t *)(ring + page_size());
    return ring == MAP_FAILED ? NULL : ring;
}

static int open_sampled_event(uint64_t config, uint64_t period, uint64_t stack_bytes)
{
    struct perf_event_attr wanted = {
        .size = sizeof wanted, .type = PERF_TYPE_SOFTWARE, .config = config, .sample_period = period,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = WANTED_REGISTERS, .sample_stack_user = (uint32_t)stack_bytes,
        .exclude_kernel = 1, .exclude_hv = 1, .use_clockid = 1, .clockid = CLOCK_MONOTONIC};
    return (int)syscall(SYS_perf_event_open, &wanted, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Into the clock's ring. */
static void add_page_faults(Sampler *sampler, int clock)
{
    sampler->faults = opy_out_of_the_way(open_sampled_event(PERF_COUNT_SW_PAGE_FAULTS, FAULTS_PER_SAMPLE, FAULT_STACK_BYTES));
    if (sampler->faults >= 0)
        syscall(SYS_ioctl, sampler->faults, PERF_EVENT_IOC_SET_OUTPUT, clock);
}

/* An event lasts as long as its mapping, so this one goes on even if the program closes every descriptor. */
static void *open_task_clock(Sampler *sampler)
{
    int clock = open_sampled_event(PERF_COUNT_SW_TASK_CLOCK, opy_core->sample_period_ns, sampler->stack_bytes);
    if (clock < 0)
        return NULL;
    void *ring = NULL;
    /* The ring counts as locked memory, which is rationed. */
    for (uint64_t records = RECORDS_IN_RING; !ring && records >= FEWEST_RECORDS_IN_RING; records /= 2)
        ring = map_ring(sampler, clock, records);
    if (ring)
        add_page_faults(sampler, clock);
    close(clock);
    return ring;
}

static void put_word(const Sampler *sampler, uint64_t position, uint64_t index, uint64_t value)
{
    sampler->words[(position / sizeof value + index) & sampler->word_mask] = value;
}

/* The kernel does the copying, and stops where the stack does. Returns the bytes that it got. */
static uint64_t copy_stack(const Sampler *sampler, uint64_t position, uintptr_t stack_pointer)
{
    uint64_t first = (position / sizeof(uint64_t) + WORD_STACK) & sampler->word_mask;
    size_t room = (sampler->word_mask + 1 - first) * sizeof(uint64_t), wanted = sampler->stack_bytes;
    room = room < wanted ? room : wanted;
    struct iovec here[] = {{sampler->words + first, room}, {sampler->words, wanted - room}};
    struct iovec there = {(void *)stack_pointer, wanted};
    long copied = syscall(SYS_process_vm_readv, getpid(), here, 2L, &there, 1L, 0L);
    return copied > 0 ? (uint64_t)copied : 0;
}

/* Writes a record as the kernel would. Its `misc` counts the periods that the timer, which is coarse, has passed. */
static void take_sample(const Sampler *sampler, const mcontext_t *machine, int periods)
{
    uint64_t at = sampler->ring->data_head, words = WORD_STACK + sampler->stack_bytes / sizeof at + 1, packed;
    if (at + words * sizeof at - LOAD(sampler->ring->data_tail) > (sampler->word_mask + 1) * sizeof at)
        return;
    struct perf_event_header header = {PERF_RECORD_SAMPLE, (uint16_t)periods, (uint16_t)(words * sizeof at)};
    memcpy(&packed, &header, sizeof packed);
    uint64_t address = 0;
#if defined(__x86_64__)
    static const int order[SNAPSHOT_REGISTERS] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
                                                  REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    address = (uint64_t)machine->gregs[REG_RIP];
    for (int i = 0; i < SNAPSHOT_REGISTERS; i++)
        put_word(sampler, at, WORD_REGISTERS + i, (uint64_t)machine->gregs[order[i]]);
#elif defined(__aarch64__)
    address = machine->pc;
    put_word(sampler, at, WORD_FRAME_POINTER, machine->regs[29]);
    put_word(sampler, at, WORD_LINK, machine->regs[30]);
    put_word(sampler, at, WORD_STACK_POINTER, machine->sp);
#else
    (void)machine;
#endif
    uint64_t stack_pointer = record_word((RingRecord){sampler, at}, WORD_STACK_POINTER);
    put_word(sampler, at, WORD_HEADER, packed);
    put_word(sampler, at, WORD_ADDRESS, address);
    put_word(sampler, at, WORD_TIME, opari_py_monotonic_ns());
    put_word(sampler, at, WORD_STACK_BYTES, sampler->stack_bytes);
    put_word(sampler, at, words - 1, copy_stack(sampler, at, stack_pointer));
    STORE(sampler->ring->data_head, at + header.size);
}

static void on_timer(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    int error = errno;
    /* A timer of the program's own may raise the same signal. */
    const Sampler *sampler = info->si_code == SI_TIMER ? LOAD(opy_core->recording.samplers) : NULL;
    while (sampler && sampler != info->si_value.sival_ptr)
        sampler = sampler->next;
    if (sampler && LOAD(sampler->ring) && !LOAD(sampler->has_ended))
        take_sample(sampler, &((ucontext_t *)context)->uc_mcontext, 1 + info->si_overrun);
    errno = error;
}

/* The C library's calls for timers would need librt. */
static void wind_timer(int timer)
{
    struct timespec period = {opy_core->sample_period_ns / 1000000000, opy_core->sample_period_ns % 1000000000};
    if (timer >= 0)
        syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){period, period}, NULL);
}

/* Whether the handler is ours, in whichever copy. It takes the signal only if the program has no use for it. */
static bool holds_signal(void)
{
    struct sigaction now, ours = {.sa_sigaction = on_timer, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigaction(TIMER_SIGNAL, NULL, &now);
    if (now.sa_handler != SIG_DFL || sigaction(TIMER_SIGNAL, &ours, NULL))
        return (uintptr_t)now.sa_sigaction == LOAD(opy_core->timer_handler);
    STORE(opy_core->timer_handler, (uintptr_t)on_timer);
    /* The kernel stops a timer whose signal is ignored, as it is once the copy with the handler has been unloaded. */
    for (const Sampler *sampler = LOAD(opy_core->recording.samplers); sampler; sampler = sampler->next)
        wind_timer(LOAD(sampler->timer));
    return true;
}

static void *open_timer(Sampler *sampler)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    /* A thread that blocks the signal may be about to wait for it. */
    void *ring = !sigismember(&blocked, TIMER_SIGNAL) && holds_signal() ? map_ring(sampler, -1, RECORDS_IN_RING) : NULL;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIMER_SIGNAL, .sigev_value.sival_ptr = sampler};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    if (ring && !syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &sampler->timer)) {
        wind_timer(sampler->timer);
        return ring;
    }
    if (ring)
        munmap(ring, mapped_size(sampler));
    return NULL;
}

/* For the calling thread. The sampler must be in the recording's list. */
bool opy_open_source(Sampler *sampler)
{
    sampler->stack_bytes = sampler->is_main ? MAIN_STACK_BYTES : MEMBER_STACK_BYTES;
    sampler->faults = sampler->timer = -1;
    void *ring = WANTED_REGISTERS ? open_task_clock(sampler) ?: open_timer(sampler) : NULL;
    sampler->is_timed = sampler->timer >= 0;
    STORE(sampler->ring, ring);
    return ring != NULL;
}

void opy_silence_source(Sampler *sampler)
{
    int timer = __atomic_exchange_n(&sampler->timer, -1, __ATOMIC_ACQ_REL);
    if (timer >= 0)
        syscall(SYS_timer_delete, timer);
}

void opy_close_source(Sampler *sampler)
{
    void *ring = sampler->ring;
    STORE(sampler->ring, NULL);
    munmap(ring, mapped_size(sampler));
    opy_close_event(sampler->faults);
}

/* The program may take the signal for itself at any time, and then gets it back. */
void opy_tend_signal(void)
{
    if (!LOAD(opy_core->timer_handler) || holds_signal())
        return;
    for (Sampler *sampler = LOAD(opy_core->recording.samplers); sampler; sampler = sampler->next)
        opy_silence_source(sampler);
    STORE(opy_core->timer_handler, 0);
    opari_py_warn("no-samples", "sampling has stopped: perf events are not permitted, and the program now uses SIGURG");
}

/* Ahead of this copy's unloading. */
void opy_return_signal(void)
{
    struct sigaction now;
    if (LOAD(opy_core->timer_handler) != (uintptr_t)on_timer || sigaction(TIMER_SIGNAL, NULL, &now) ||
        now.sa_sigaction != on_timer)
        return;
    signal(TIMER_SIGNAL, SIG_DFL);
    /* Another thread may be in the handler. */
    nanosleep(&(struct timespec){0, 2000000}, NULL);
}
