/* OpenACC's profiling events. They come on the thread that meets the directive, inside its probes.
 *
 * They tell when work is enqueued, not when it runs. So work on an `async` queue is counted but not timed.
 */
#include "../devices/devices.h"
#include "../ompt/adapter.h"
#include "interface.h"

extern void acc_prof_register(int event, ProfCallback callback, int mode) __attribute__((weak));
extern void acc_prof_unregister(int event, ProfCallback callback, int mode) __attribute__((weak));
extern void GOACC_parallel_keyed(void) __attribute__((weak));

static __thread struct {
    unsigned depth; /* of constructs' events */
    bool has_origin, is_compute, runs_on_host;
    Work work;
    Batch batch;
    Arrival *arrivals;
} construct;

static bool is_gcc(void)
{
    return GOACC_parallel_keyed != NULL;
}

/* 1 + the number of the copy that answers; 0 for none. */
static unsigned *listener;

/* Every copy of the runtime is called, and the first to be called answers for as long as it is loaded. */
static bool is_listener(void)
{
    unsigned found = 0, own = opari_py_this_process().copy + 1;
    __atomic_compare_exchange_n(listener, &found, own, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return !found || found == own;
}

/* A library with a wider device type has a longer record, in which all else lies further on. */
static bool is_readable(const ProfInfo *info)
{
    return info->valid_bytes >= (int)offsetof(ProfInfo, async_queue) && info->valid_bytes <= (int)sizeof *info;
}

static int queue_of(int64_t async)
{
    if (async == (is_gcc() ? GCC_ASYNC_SYNC : NVIDIA_ASYNC_SYNC))
        return NO_QUEUE;
    return async < 0 ? DEFAULT_QUEUE : async > LAST_QUEUE ? LAST_QUEUE : (int)async;
}

static bool is_on_host(const ProfInfo *info)
{
    return is_readable(info) && info->device_type == DEVICE_HOST;
}

static int device_of(const ProfInfo *info)
{
    return !is_readable(info) ? 0 : is_on_host(info) ? HOST_DEVICE : opd_device(info->device_number);
}

/* Work that no probe encloses gets a region of its own. */
static Work *next_work(const ProfInfo *info)
{
    Work *work = &construct.work;
    if (!construct.depth || !construct.has_origin) {
        opari_py_offload offload;
        *work = (Work){.origin = opari_py_origin_here(&offload)};
        bool is_own = offload == OPARI_PY_OFFLOAD_DATA_SCOPE ? construct.depth && !construct.is_compute : offload;
        if (!is_own && is_on_host(info))
            work->origin = (opari_py_origin){0, 0};
        else if (!is_own)
            work->origin = opari_py_count_origin(opd_region_at(NULL, "openacc", "device routine", "count,role=device_call"));
        construct.has_origin = true;
    }
    work->device = device_of(info);
    work->queue = is_readable(info) ? queue_of(info->async) : NO_QUEUE;
    work->bytes = 0;
    if (work->origin.node)
        opd_name_device(work->device, "openacc", is_on_host(info) ? "blocking" : "waited", "");
    return work;
}

static uint64_t bytes_in(const DataEventInfo *event)
{
    return event->valid_bytes >= (int)offsetof(DataEventInfo, host_ptr) && event->bytes != SIZE_MAX ? event->bytes : 0;
}

static const void *address_in(const DataEventInfo *event)
{
    return event->valid_bytes >= (int)sizeof *event ? event->device_ptr : NULL;
}

static const void *host_side_of(const DataEventInfo *event)
{
    return event->valid_bytes >= (int)offsetof(DataEventInfo, device_ptr) ? event->host_ptr : NULL;
}

static void enqueue(const ProfInfo *info, uint8_t kind, uint64_t bytes, const void *host)
{
    Work *work = next_work(info);
    work->kind = kind;
    work->bytes = bytes;
    bool is_awaited = work->queue == NO_QUEUE && construct.depth && is_readable(info);
    /* On a queue, a copy may read or write the host's memory at any later time. */
    if (kind != OPARI_PY_KERNEL && opd_hashes())
        opd_inspect_copy(&construct.arrivals, &construct.batch, work, is_awaited ? host : NULL, false);
    if (!construct.depth)
        opd_inspect_arrivals(&construct.arrivals, false);
    opd_count(work);
    if (is_awaited)
        opd_add_to_batch(&construct.batch, work);
    else
        opd_lack_time(work);
}

static void start_compute(const ProfInfo *info)
{
    int64_t queue;
    bool has_queue = opari_py_take_queue(&queue) && is_gcc();
    construct.is_compute = true;
    construct.has_origin = false;
    construct.runs_on_host = is_on_host(info) && is_gcc();
    if (construct.runs_on_host) {
        /* GCC runs the kernel on this thread, with no launch event and whatever the queue. */
        Work *work = next_work(info);
        work->kind = OPARI_PY_KERNEL;
        work->queue = has_queue ? queue_of(queue) : NO_QUEUE;
        opd_count(work);
    }
}

static void end_compute(void)
{
    if (construct.runs_on_host)
        opd_time(&construct.work, construct.work.submitted, opari_py_monotonic_ns());
    construct.is_compute = construct.runs_on_host = false;
}

static void on_event(ProfInfo *info, DataEventInfo *event, void *api)
{
    /* One library may serve both languages, and report the same work to both tools. */
    if (!is_listener() || opo_in_target())
        return;
    switch (info->event_type) {
    case EV_COMPUTE_CONSTRUCT_START:
        construct.depth++;
        start_compute(info);
        break;
    case EV_ENTER_DATA_START:
    case EV_EXIT_DATA_START:
    case EV_UPDATE_START:
        /* GCC has waited for a kernel by the time that it starts on the data again, and says so in no other way. */
        if (is_gcc())
            opd_end_batch(&construct.batch, true);
        construct.has_origin &= construct.depth++ > 0;
        break;
    case EV_COMPUTE_CONSTRUCT_END:
        end_compute();
        /* fall through */
    case EV_ENTER_DATA_END:
    case EV_EXIT_DATA_END:
    case EV_UPDATE_END:
        if (construct.depth && !--construct.depth) {
            opd_end_batch(&construct.batch, true);
            opd_inspect_arrivals(&construct.arrivals, true);
        }
        break;
    case EV_WAIT_END:
        opd_end_batch(&construct.batch, true);
        break;
    case EV_ENQUEUE_LAUNCH_START:
        enqueue(info, OPARI_PY_KERNEL, 0, NULL);
        break;
    case EV_ENQUEUE_UPLOAD_START:
    case EV_ENQUEUE_DOWNLOAD_START:
        /* GCC reports none of the program's copies, at most that of a kernel's arguments. */
        if (!is_gcc())
            enqueue(info, info->event_type == EV_ENQUEUE_UPLOAD_START ? OPARI_PY_TO_DEVICE : OPARI_PY_FROM_DEVICE,
                    bytes_in(event), host_side_of(event));
        break;
    case EV_ALLOC:
        next_work(info)->bytes = bytes_in(event);
        opd_allocate(&construct.work, address_in(event));
        break;
    case EV_FREE:
        opd_free(device_of(info), address_in(event), bytes_in(event));
        break;
    }
}

static void tell_library(void (*tell)(int, ProfCallback, int))
{
    static const int events[] = {EV_ALLOC, EV_FREE, EV_ENTER_DATA_START, EV_ENTER_DATA_END, EV_EXIT_DATA_START,
                                 EV_EXIT_DATA_END, EV_UPDATE_START, EV_UPDATE_END, EV_COMPUTE_CONSTRUCT_START,
                                 EV_COMPUTE_CONSTRUCT_END, EV_ENQUEUE_LAUNCH_START, EV_ENQUEUE_UPLOAD_START,
                                 EV_ENQUEUE_DOWNLOAD_START, EV_WAIT_END};
    opari_py_saved saved = opari_py_save();
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        tell(events[i], on_event, REG);
    opari_py_restore(saved);
}

/* Not through acc_register_library, of which a program has one: that is left to the user's own tool. */
__attribute__((constructor)) static void start_listening(void)
{
    if (acc_prof_register && acc_prof_unregister && opari_py_attach() &&
        (listener = opari_py_shared("openacc listener", sizeof *listener)))
        tell_library(acc_prof_register);
}

__attribute__((destructor)) static void stop_listening(void)
{
    if (listener) {
        tell_library(acc_prof_unregister);
        if (is_listener())
            STORE(*listener, 0);
    }
}
