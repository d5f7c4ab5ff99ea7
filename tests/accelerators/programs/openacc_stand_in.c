/* Stands in for an OpenACC library on a GPU, and for an instrumented program on top. It uses the real acc_prof.h.
 * With AS_GCC its events are those of libgomp's nvptx plugin; otherwise it reports all that the specification names. */
#include "probes.h"

#include <acc_prof.h>
#include <stddef.h>

#ifdef AS_GCC
void GOACC_parallel_keyed(void) {}
#define SYNC acc_async_sync
#else
#define SYNC (-1)
#endif

static acc_prof_callback callbacks[acc_ev_last];

void acc_prof_register(acc_event_t event, acc_prof_callback callback, acc_register_t mode)
{
    callbacks[event] = callback;
}

void acc_prof_unregister(acc_event_t event, acc_prof_callback callback, acc_register_t mode)
{
    callbacks[event] = NULL;
}

static long async;
static char host[4000];

static void tell(acc_event_t event, const void *block, size_t bytes)
{
    acc_prof_info info = {event, _ACC_PROF_INFO_VALID_BYTES, 201711, acc_device_nvidia, 1, 0, async, async};
    acc_event_info about = {
        .data_event = {event, _ACC_DATA_EVENT_INFO_VALID_BYTES, .bytes = bytes, .host_ptr = host, .device_ptr = block}};
    if (callbacks[event])
        callbacks[event](&info, &about, NULL);
}

#define AROUND(event, ...) (tell(acc_ev_##event##_start, NULL, 0), __VA_ARGS__, tell(acc_ev_##event##_end, NULL, 0))

static void enqueue(acc_event_t start, size_t bytes)
{
    tell(start, NULL, bytes);
    tell(start + 1, NULL, bytes);
}

static void busy(const char *figure, int milliseconds)
{
    double start = now();
    pause_ms(milliseconds);
    printf("%s %.9f\n", figure, now() - start);
}

static char block;

static void kernel(void)
{
#ifdef AS_GCC
    AROUND(enter_data, tell(acc_ev_alloc, &block, 4000), pause_ms(50));
    enqueue(acc_ev_enqueue_upload_start, 16);
    enqueue(acc_ev_enqueue_launch_start, 0);
    if (async == SYNC)
        busy("kernel_s", 30);
    AROUND(exit_data, pause_ms(200), tell(acc_ev_free, &block, -1));
#else
    AROUND(enter_data, tell(acc_ev_alloc, &block, 4000), enqueue(acc_ev_enqueue_upload_start, 4000),
           async == SYNC ? AROUND(wait, busy("transfer_s", 10)) : (void)0);
    enqueue(acc_ev_enqueue_launch_start, 0);
    if (async == SYNC)
        AROUND(wait, busy("kernel_s", 30));
    AROUND(exit_data, enqueue(acc_ev_enqueue_download_start, 8),
           async == SYNC ? AROUND(wait, busy("transfer_s", 10)) : (void)0, pause_ms(200),
           tell(acc_ev_free, &block, 4000));
#endif
}

#define COMPUTE(id, name, queue) { \
    opari_py_enter(id, DESCRIBE(id, "openacc", "parallel", name, "")); \
    async = queue; \
    AROUND(compute_construct, kernel()); \
    opari_py_exit(id); }

int main(void)
{
    COMPUTE(1, "waited", SYNC)
    COMPUTE(2, "queued", 3)
    COMPUTE(2, "queued", 4)
    async = SYNC;
    REGION(3, "by hand", tell(acc_ev_alloc, &block, 64))
}
