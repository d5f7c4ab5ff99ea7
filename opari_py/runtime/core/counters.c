/* OPARI_PY_METRICS: the thread's CPU time, and perf events, read as one group. */
#include "counters.h"
#include "clock.h"
#include "store.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SEPARATORS ", :"
#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event
#define CACHE(cache, result)                                                                                           \
    PERF_TYPE_HW_CACHE,                                                                                                \
        PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_##result << 16

/* perf's name, and another for the same count: mostly PAPI's preset. */
static const struct {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
} known_events[] = {
    {"cycles", "PAPI_TOT_CYC", HARDWARE(CPU_CYCLES)},
    {"cpu-cycles", "", HARDWARE(CPU_CYCLES)},
    {"ref-cycles", "PAPI_REF_CYC", HARDWARE(REF_CPU_CYCLES)},
    {"instructions", "PAPI_TOT_INS", HARDWARE(INSTRUCTIONS)},
    {"cache-references", "PAPI_L3_TCA", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", "PAPI_L3_TCM", HARDWARE(CACHE_MISSES)},
    {"branches", "PAPI_BR_INS", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-instructions", "", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", "PAPI_BR_MSP", HARDWARE(BRANCH_MISSES)},
    {"stalled-cycles-frontend", "", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "PAPI_RES_STL", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"L1-dcache-loads", "PAPI_L1_DCR", CACHE(L1D, ACCESS)},
    {"L1-dcache-load-misses", "PAPI_L1_DCM", CACHE(L1D, MISS)},
    {"L1-icache-load-misses", "PAPI_L1_ICM", CACHE(L1I, MISS)},
    {"LLC-loads", "PAPI_L3_DCR", CACHE(LL, ACCESS)},
    {"LLC-load-misses", "PAPI_L3_LDM", CACHE(LL, MISS)},
    {"dTLB-load-misses", "PAPI_TLB_DM", CACHE(DTLB, MISS)},
    {"iTLB-load-misses", "PAPI_TLB_IM", CACHE(ITLB, MISS)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS)},
};

/* Ignores case, and takes _ for -. */
static bool same_name(const char *first, const char *second)
{
    for (; *first && *second; first++, second++) {
        if ((*first == '_' ? '-' : *first | 0x20) != (*second == '_' ? '-' : *second | 0x20))
            return false;
    }
    return *first == *second;
}

static bool look_up(Sampled *metric)
{
    const char *name = metric->name;
    if (same_name(name, "cpu_time") || same_name(name, "cpu") || same_name(name, "task-clock")) {
        strcpy(metric->name, "cpu_time_ns");
        return metric->is_cpu_time = true;
    }
    for (size_t i = 0; i < sizeof known_events / sizeof *known_events; i++) {
        if (same_name(name, known_events[i].name) || same_name(name, known_events[i].alias)) {
            metric->type = known_events[i].type;
            metric->config = known_events[i].config;
            return true;
        }
    }
    /* perf's rNNNN: the processor's own event code. */
    metric->type = PERF_TYPE_RAW;
    metric->config = strtoull(name + 1, NULL, 16);
    return name[0] == 'r' && name[1] && !name[1 + strspn(name + 1, "0123456789abcdefABCDEF")];
}

/* A pinned group counts all the time or fails: no figure is ever scaled up from a part. */
static int open_event(const Sampled *metric, int leader)
{
    struct perf_event_attr wanted = {.size = sizeof wanted, .type = metric->type, .config = metric->config,
                                     .read_format = PERF_FORMAT_GROUP, .pinned = leader < 0,
                                     .exclude_kernel = metric->user_only, .exclude_hv = 1};
    return (int)syscall(SYS_perf_event_open, &wanted, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

/* Opens the event beside those already chosen, as each thread will. */
static int try_event(Sampled *metric, int leader)
{
    /* These happen in the kernel, so without it they would count 0. */
    bool needs_kernel = metric->type == PERF_TYPE_SOFTWARE && (metric->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                               metric->config == PERF_COUNT_SW_CPU_MIGRATIONS);
    metric->user_only = !needs_kernel;
    int event = open_event(metric, leader);
    if (event < 0) {
        const char *why = errno == EACCES || errno == EPERM ? "not permitted; see kernel.perf_event_paranoid"
                                                            : "this machine has no such counter, or none to spare";
        opari_py_warn("no-metric", "%s is left out: %s", metric->name, why);
    }
    return event;
}

static bool is_chosen(const char *name)
{
    for (unsigned i = 0; i < opy_core->sampled_count; i++) {
        if (!strcmp(opy_core->sampled[i].name, name))
            return true;
    }
    return false;
}

void opy_configure_metrics(void)
{
    int trials[MOST_METRICS], trial_count = 0;
    const char *list = getenv("OPARI_PY_METRICS");
    for (size_t length; list && (length = strcspn(list += strspn(list, SEPARATORS), SEPARATORS)); list += length) {
        Sampled metric = {0};
        snprintf(metric.name, sizeof metric.name, "%.*s", (int)length, list);
        if (!look_up(&metric)) {
            opari_py_warn("no-metric", "%s is left out: no such metric; try cpu_time, cycles or page-faults",
                          metric.name);
        } else if (opy_core->sampled_count == MOST_METRICS) {
            opari_py_warn("no-metric", "%s is left out: at most %d metrics are read at once", metric.name,
                          MOST_METRICS);
        } else if (!is_chosen(metric.name)) {
            int event = metric.is_cpu_time ? -1 : try_event(&metric, trial_count ? trials[0] : -1);
            if (event >= 0)
                trials[trial_count++] = event;
            if (event >= 0 || metric.is_cpu_time)
                opy_core->sampled[opy_core->sampled_count++] = metric;
        }
    }
    while (trial_count)
        close(trials[--trial_count]);
}

/* Far above the descriptors that the program gets, or may close and get again. */
int opy_out_of_the_way(int descriptor)
{
    struct rlimit limit;
    if (descriptor < 0 || getrlimit(RLIMIT_NOFILE, &limit))
        return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, (int)(limit.rlim_cur < 8192 ? limit.rlim_cur / 2 : 4096));
    close(descriptor);
    return moved;
}

/* The program may have closed the descriptor, and got its number for a file of its own. */
static bool is_counter(int descriptor)
{
    uint64_t id;
    return !ioctl(descriptor, PERF_EVENT_IOC_ID, &id);
}

void opy_close_event(int descriptor)
{
    if (is_counter(descriptor))
        close(descriptor);
}

void opy_close_counters(Thread *thread)
{
    thread->reads_counters = false;
    while (thread->counter_count)
        opy_close_event(thread->counters[--thread->counter_count]);
}

void opy_open_counters(Thread *thread)
{
    for (unsigned i = 0; i < opy_core->sampled_count; i++) {
        if (opy_core->sampled[i].is_cpu_time)
            continue;
        int event = opy_out_of_the_way(open_event(&opy_core->sampled[i], thread->counter_count ? *thread->counters : -1));
        if (event < 0) {
            opy_close_counters(thread);
            opy_lose(LOST_METRICS);
            return;
        }
        thread->counters[thread->counter_count++] = event;
    }
    thread->reads_counters = opy_core->sampled_count > 0;
}

/* On failure the thread samples no more. Its descriptors are not closed: the program may have done that. */
bool opy_read_counters(Thread *thread)
{
    uint64_t group[1 + MOST_METRICS] = {0};
    size_t size = (1 + thread->counter_count) * sizeof *group;
    int error = errno;
    /* Not read(), which is a cancellation point. */
    if (thread->counter_count &&
        (!is_counter(*thread->counters) || syscall(SYS_read, *thread->counters, group, size) != (long)size)) {
        thread->reads_counters = false;
        thread->counter_count = 0;
        opy_lose(LOST_METRICS);
    }
    for (unsigned i = 0, next = 1; thread->reads_counters && i < opy_core->sampled_count; i++)
        thread->readings[i] =
            opy_core->sampled[i].is_cpu_time ? opy_nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) : group[next++];
    errno = error;
    return thread->reads_counters;
}
