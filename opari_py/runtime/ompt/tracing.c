/* Devices, and their own records of when each kernel and copy ran.
 *
 * Counts and bytes come from the host's callbacks. A record adds only the time, and finds its directive by the
 * operation's number, so records may come late, twice, in any order or never.
 */
#include "adapter.h"

#include <stdio.h>
#include <stdlib.h>

/* Small, since a kill loses the times in it. */
#define BUFFER_BYTES (64 * 1024)

extern double omp_get_wtime(void) __attribute__((weak));

typedef void (*BufferRequest)(int device, void **buffer, size_t *bytes);
typedef void (*BufferComplete)(int device, void *buffer, size_t bytes, uint64_t begin, int is_owned);

/* One moment on the device's clock and on the host's. */
typedef struct {
    uint64_t device, host;
} Moment;

typedef struct {
    void *handle;
    char type[128];
    bool blocks, traces_kernels, traces_copies, is_running;
    unsigned generation;
    int lock;
    Moment first, latest; /* by its clock, or else by the times that it has translated */
    uint64_t (*time)(void *device);
    double (*translate)(void *device, uint64_t time);
    int (*flush)(void *device);
    int (*advance)(void *device, void *buffer, size_t size, uint64_t current, uint64_t *next);
    int (*record_type)(void *buffer, uint64_t current);
    TraceRecord *(*record)(void *buffer, uint64_t current);
} Device;

static Device *devices[DEVICE_SLOTS];
static int device_count, latest_device;

static Device *device_at(int number)
{
    return opd_device(number) != UNKNOWN_DEVICE ? LOAD(devices[number]) : NULL;
}

bool opo_is_device(int number)
{
    return device_at(number) != NULL;
}

/* A launch does not name its device. */
int opo_only_device(void)
{
    return LOAD(device_count) == 1 ? LOAD(latest_device) : UNKNOWN_DEVICE;
}

/* The tightest of a few tries, in case one is interrupted. */
static Moment read_moment(const Device *device)
{
    Moment best = {0, 0};
    uint64_t tightest = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t before = opari_py_monotonic_ns(), time = device->time(device->handle);
        uint64_t gap = opari_py_monotonic_ns() - before;
        if (gap < tightest) {
            tightest = gap;
            best = (Moment){time, before + gap / 2};
        }
    }
    return best;
}

/* Turns a device's times into the host's. */
typedef struct {
    Moment first, latest;
    Device *translator; /* if the device's clock cannot be read; `latest.device` is then unused */
    double latest_wtime;
} Ruler;

/* The specification gives a device's clock no unit and no origin, so it is measured against the host's. Once the
 * device has gone, the last comparison holds. */
static Ruler make_ruler(Device *device)
{
    Ruler ruler = {.translator = NULL};
    bool is_running = LOAD(device->is_running);
    if (is_running && !device->time)
        return (Ruler){.translator = device, .latest_wtime = omp_get_wtime(), .latest.host = opari_py_monotonic_ns()};
    Moment now = is_running ? read_moment(device) : (Moment){0, 0};
    opari_py_lock(&device->lock);
    if (now.host > device->latest.host)
        device->latest = now;
    ruler.first = device->first;
    ruler.latest = device->latest;
    opari_py_unlock(&device->lock);
    return ruler;
}

/* The earliest and the latest translation serve for records that come when the device has gone. */
static uint64_t translated_time(const Ruler *ruler, uint64_t time)
{
    Device *device = ruler->translator;
    double ago = (ruler->latest_wtime - device->translate(device->handle, time)) * 1e9;
    if (!(ago > -1e9 && ago < (double)ruler->latest.host))
        return 0;
    Moment moment = {time, ruler->latest.host - (uint64_t)(int64_t)ago};
    opari_py_lock(&device->lock);
    if (!device->first.device || time < device->first.device)
        device->first = moment;
    if (time > device->latest.device)
        device->latest = moment;
    opari_py_unlock(&device->lock);
    return moment.host;
}

/* 0 if it cannot be told. */
static uint64_t host_time(const Ruler *ruler, uint64_t time)
{
    if (time && ruler->translator)
        return translated_time(ruler, time);
    if (!time || time < ruler->first.device || ruler->latest.device <= ruler->first.device)
        return 0;
    return ruler->first.host + opari_py_scale(time - ruler->first.device, ruler->latest.host - ruler->first.host,
                                         ruler->latest.device - ruler->first.device);
}

static void read_record(const Ruler *ruler, const TraceRecord *record)
{
    bool is_kernel = record->type == CALLBACK_TARGET_SUBMIT || record->type == CALLBACK_TARGET_SUBMIT_EMI;
    bool is_copy = record->type == CALLBACK_TARGET_DATA_OP || record->type == CALLBACK_TARGET_DATA_OP_EMI;
    Work work;
    if (!(is_kernel || is_copy))
        return;
    uint64_t operation = is_kernel ? record->kernel.host_op_id : record->data_op.host_op_id;
    if (!opd_look_up(LEDGER_OPERATION, 0, operation, &work, true))
        return;
    uint64_t begin = host_time(ruler, record->time);
    uint64_t end = host_time(ruler, is_kernel ? record->kernel.end_time : record->data_op.end_time);
    uint64_t length = end - begin, now = opari_py_monotonic_ns();
    /* It ran between its launch and now. What the clocks' error puts outside is moved in; more than fits is wrong. */
    if (begin && end >= begin && length <= now - work.submitted) {
        begin = begin < work.submitted ? work.submitted : begin > now - length ? now - length : begin;
        opd_time(&work, begin, begin + length);
    } else {
        opd_lack_time(&work);
    }
    opd_await_time(&work, false);
}

static void on_buffer_request(int number, void **buffer, size_t *bytes)
{
    opari_py_saved saved = opari_py_save();
    *buffer = malloc(BUFFER_BYTES);
    *bytes = *buffer ? BUFFER_BYTES : 0;
    opari_py_restore(saved);
}

static void on_buffer_complete(int number, void *buffer, size_t bytes, uint64_t cursor, int is_owned)
{
    opari_py_saved saved = opari_py_save();
    Device *device = device_at(number);
    if (device && device->record && buffer && bytes) {
        Ruler ruler = make_ruler(device);
        do {
            bool is_standard = !device->record_type || device->record_type(buffer, cursor) == RECORD_OMPT;
            const TraceRecord *record = is_standard ? device->record(buffer, cursor) : NULL;
            if (record)
                read_record(&ruler, record);
        } while (device->advance(device->handle, buffer, bytes, cursor, &cursor));
    }
    if (is_owned)
        free(buffer);
    opari_py_restore(saved);
}

static void start_tracing(Device *device, Lookup lookup)
{
    int (*choose)(void *, unsigned, unsigned) = (int (*)(void *, unsigned, unsigned))lookup("ompt_set_trace_ompt");
    int (*start)(void *, BufferRequest, BufferComplete) =
        (int (*)(void *, BufferRequest, BufferComplete))lookup("ompt_start_trace");
    device->time = (__typeof__(device->time))lookup("ompt_get_device_time");
    device->translate = (__typeof__(device->translate))lookup("ompt_translate_time");
    device->flush = (__typeof__(device->flush))lookup("ompt_flush_trace");
    device->advance = (__typeof__(device->advance))lookup("ompt_advance_buffer_cursor");
    device->record_type = (__typeof__(device->record_type))lookup("ompt_get_record_type");
    device->record = (__typeof__(device->record))lookup("ompt_get_record_ompt");
    bool has_clock = device->time || (device->translate && omp_get_wtime);
    if (!(choose && start && device->advance && device->record && has_clock))
        return;
    if (device->time)
        device->first = device->latest = read_moment(device);
    unsigned submit = opo_operations_have_ends ? CALLBACK_TARGET_SUBMIT_EMI : CALLBACK_TARGET_SUBMIT;
    unsigned data_op = opo_operations_have_ends ? CALLBACK_TARGET_DATA_OP_EMI : CALLBACK_TARGET_DATA_OP;
    /* A record that never comes is noticed, so it is enough that they may. */
    bool kernels = choose(device->handle, true, submit) >= SET_SOMETIMES;
    bool copies = choose(device->handle, true, data_op) >= SET_SOMETIMES;
    if ((kernels || copies) && start(device->handle, on_buffer_request, on_buffer_complete)) {
        device->traces_kernels = kernels;
        device->traces_copies = copies;
        STORE(device->is_running, true);
    }
}

/* A launch returns at once on a GPU, unless its driver is told otherwise. These are the names that LLVM gives. */
static bool finishes_before_returning(const char *type)
{
    const char *cuda_blocks = getenv("CUDA_LAUNCH_BLOCKING");
    return !strncmp(type, "generic", strlen("generic")) ||
           (!strncmp(type, "sm_", strlen("sm_")) && cuda_blocks && !strcmp(cuda_blocks, "1"));
}

static void on_device_initialize(int number, const char *type, void *handle, Lookup lookup, const char *documentation)
{
    Device *device = opd_device(number) != UNKNOWN_DEVICE ? opari_py_allocate(sizeof *device) : NULL;
    if (!device)
        return;
    opari_py_saved saved = opari_py_save();
    device->handle = handle;
    device->generation = opari_py_this_process().forks;
    snprintf(device->type, sizeof device->type, "%s", type ? type : "");
    device->blocks = finishes_before_returning(device->type);
    STORE(devices[number], device);
    STORE(latest_device, number);
    __atomic_add_fetch(&device_count, 1, __ATOMIC_RELEASE);
    if (lookup)
        start_tracing(device, lookup);
    opari_py_restore(saved);
}

/* A forked child has none of the threads that a flush would wait for. */
static bool can_be_asked(const Device *device)
{
    return device && LOAD(device->is_running) && device->generation == opari_py_this_process().forks;
}

static void flush_devices(void)
{
    opari_py_saved saved = opari_py_save();
    for (int number = 0; number < DEVICE_SLOTS; number++) {
        Device *device = device_at(number);
        if (can_be_asked(device) && device->flush)
            device->flush(device->handle);
        if (can_be_asked(device) && device->time)
            make_ruler(device);
    }
    opari_py_restore(saved);
}

/* The library flushes its records before this. Asking again crashes AMD's, which has taken its tracing down. */
static void on_device_finalize(int number)
{
    Device *device = device_at(number);
    opari_py_saved saved = opari_py_save();
    if (can_be_asked(device) && device->time)
        make_ruler(device);
    if (device)
        STORE(device->is_running, false);
    opari_py_restore(saved);
}

/* Once the tool is finalized, the library may be gone, even if it has not said so of each device. */
void opo_forget_devices(void)
{
    for (int number = 0; number < DEVICE_SLOTS; number++) {
        if (device_at(number))
            STORE(device_at(number)->is_running, false);
    }
}

/* A handler that is added this late runs before those with which libraries take their devices down. */
static void flush_at_exit(void)
{
    atexit(flush_devices);
}

/* Libraries initialize every device that they find. The profile names only those that get work. */
void opo_use_device(const Work *work)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const Device *device = device_at(work->device);
    bool is_running = device && LOAD(device->is_running);
    const char *timing = is_running ? "traced" : device && device->blocks ? "blocking" : "waited";
    if (work->origin.node)
        opd_name_device(work->device, "openmp", timing, device ? device->type : "");
    if (is_running)
        pthread_once(&once, flush_at_exit);
}

Timing opo_timing(const Work *work)
{
    const Device *device = device_at(work->device);
    if (!device)
        return TIMING_WAITED;
    bool is_traced = work->kind == OPARI_PY_KERNEL ? device->traces_kernels : device->traces_copies;
    return is_traced && LOAD(device->is_running) ? TIMING_TRACED : device->blocks ? TIMING_BLOCKING : TIMING_WAITED;
}

void opo_listen_to_devices(void)
{
    opo_listen(CALLBACK_DEVICE_INITIALIZE, (Routine)on_device_initialize, SET_SOMETIMES);
    opo_listen(CALLBACK_DEVICE_FINALIZE, (Routine)on_device_finalize, SET_SOMETIMES);
}
