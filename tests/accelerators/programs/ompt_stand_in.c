/* Stands in for an OpenMP library with one asynchronous device, as chapter 19 of OpenMP 5.2 describes it, and for an
 * instrumented program on top. It uses the real omp-tools.h. Each argument is a way in which libraries differ.
 *
 * The device is a thread that sleeps through its work. It has a clock of its own, and prints how long it was busy. */
#include "probes.h"

#include <omp-tools.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>

#define DEVICE 1
#define HOST 2
#define RECORDS_A_BUFFER 3

static bool has(const char *habit)
{
    for (char **word = arguments + 1; *word; word++) {
        if (!strcmp(*word, habit))
            return true;
    }
    return false;
}

static ompt_callback_t callbacks[64];
#define CALL(name, ...) \
    if (callbacks[ompt_callback_##name]) ((ompt_callback_##name##_t)callbacks[ompt_callback_##name])(__VA_ARGS__)

static ompt_set_result_t set_callback(ompt_callbacks_t event, ompt_callback_t callback)
{
    bool is_emi = event >= ompt_callback_target_emi;
    bool is_target = event == ompt_callback_target || event == ompt_callback_target_emi;
    bool is_data = event == ompt_callback_target_data_op || event == ompt_callback_target_data_op_emi;
    if ((is_emi && has("old")) || (is_target && has("no-target")) || (is_data && has("no-data")))
        return ompt_set_never;
    callbacks[event] = callback;
    return is_data && has("some-data") ? ompt_set_sometimes : ompt_set_always;
}

/* The device. Its clock ticks at 25 MHz, from long ago. */

static ompt_device_time_t device_time(ompt_device_t *device)
{
    if (*(bool *)device)
        abort(); /* it has been finalized */
    return (ompt_device_time_t)((now() + 1e6) * 25e6);
}

double omp_get_wtime(void)
{
    return now() + 500;
}

static double translate_time(ompt_device_t *device, ompt_device_time_t time)
{
    return *(bool *)device ? abort(), 0 : time / 25e6 - 1e6 + 500;
}

static bool is_closing, is_finalized, traced[64];
static ompt_callback_buffer_request_t request;
static ompt_callback_buffer_complete_t complete;
static ompt_record_ompt_t records[64];
static int recorded, delivered;

static void deliver(void)
{
    if (!complete || delivered == recorded)
        return;
    ompt_record_ompt_t *buffer;
    size_t size = 0, count = 0;
    request(DEVICE, (void **)&buffer, &size);
    for (int i = recorded - 1; i >= delivered; i--) {
        for (int copies = has("twice") ? 2 : has("lossy") && i == 1 ? 0 : 1; copies; copies--)
            buffer[count++] = records[i];
    }
    delivered = recorded;
    complete(DEVICE, buffer, count * sizeof *buffer, 0, false);
    complete(DEVICE, buffer, 0, 0, true);
}

static struct {
    ompt_record_ompt_t record;
    const char *directive;
} queue[64];
static int queued;
static sem_t submitted, done;

static void *run_device(void *unused)
{
    for (int next = 0; !sem_wait(&submitted); next++) {
        ompt_record_ompt_t record = queue[next].record;
        bool is_kernel = record.type == ompt_callback_target_submit || record.type == ompt_callback_target_submit_emi;
        record.time = device_time(&is_finalized);
        pause_ms(is_kernel ? 30 : 10);
        ompt_device_time_t end = device_time(&is_finalized);
        *(is_kernel ? &record.record.target_kernel.end_time : &record.record.target_data_op.end_time) =
            has("no-times") && is_kernel ? ompt_time_none : end;
        printf("%s %s %.9f\n", queue[next].directive, is_kernel ? "kernel_s" : "transfer_s",
               (end - record.time) / 25e6);
        if (traced[record.type])
            records[recorded++] = record;
        if (recorded - delivered == RECORDS_A_BUFFER && !has("late"))
            deliver();
        sem_post(&done);
    }
    return unused;
}

static ompt_set_result_t set_trace(ompt_device_t *device, unsigned enable, unsigned type)
{
    traced[type] = enable;
    return ompt_set_always;
}

static int start_trace(ompt_device_t *device, ompt_callback_buffer_request_t ask, ompt_callback_buffer_complete_t tell)
{
    request = ask;
    complete = tell;
    return true;
}

static int flush_trace(ompt_device_t *device)
{
    if (is_closing)
        abort(); /* as AMD's library, which deletes its buffers before it finalizes a device */
    if (!has("late"))
        deliver();
    return true;
}

static int advance(ompt_device_t *device, ompt_buffer_t *buffer, size_t size, ompt_buffer_cursor_t current,
                   ompt_buffer_cursor_t *next)
{
    *next = current + sizeof(ompt_record_ompt_t);
    return *next < size;
}

static ompt_record_t record_type(ompt_buffer_t *buffer, ompt_buffer_cursor_t current)
{
    return ompt_record_ompt;
}

static ompt_record_ompt_t *record_at(ompt_buffer_t *buffer, ompt_buffer_cursor_t current)
{
    return (ompt_record_ompt_t *)((char *)buffer + current);
}

static ompt_interface_fn_t look_up(const char *name)
{
#define ENTRY(known, function) if (!strcmp(name, #known)) return (ompt_interface_fn_t)(known##_t)function
    ENTRY(ompt_set_callback, set_callback);
    ENTRY(ompt_start_trace, start_trace);
    ENTRY(ompt_flush_trace, flush_trace);
    ENTRY(ompt_set_trace_ompt, set_trace);
    ENTRY(ompt_advance_buffer_cursor, advance);
    ENTRY(ompt_get_record_type, record_type);
    ENTRY(ompt_get_record_ompt, record_at);
    ENTRY(ompt_translate_time, translate_time);
    if (!has("no-clock"))
        ENTRY(ompt_get_device_time, device_time);
    return NULL;
}

/* The host's side. */

static __thread const char *directive;
static __thread ompt_data_t target_data, *target_task;
static ompt_data_t encountering_task;
static ompt_id_t last_operation;
static int awaited;

static void synchronize(void)
{
    for (; awaited < queued; awaited++)
        sem_wait(&done);
}

static void enqueue(ompt_record_ompt_t record)
{
    queue[queued].directive = directive;
    queue[queued++].record = record;
    sem_post(&submitted);
    if (getenv("CUDA_LAUNCH_BLOCKING"))
        synchronize();
}

static void target(ompt_target_t kind, ompt_scope_endpoint_t endpoint)
{
    if (endpoint == ompt_scope_end)
        synchronize();
    CALL(target_emi, kind, endpoint, DEVICE, &encountering_task, target_task, &target_data, NULL);
    CALL(target, kind, endpoint, DEVICE, target_task ? target_task : &encountering_task, 7, NULL);
}

static void data(ompt_target_data_op_t type, void *block, size_t bytes)
{
    bool is_source = type == ompt_target_data_transfer_from_device || type == ompt_target_data_delete;
    bool is_copy = type == ompt_target_data_transfer_from_device || type == ompt_target_data_transfer_to_device;
    void *source = is_source ? block : NULL, *destination = is_source ? NULL : block;
    void *known_at_first = type == ompt_target_data_alloc ? NULL : destination;
    int from = is_source ? DEVICE : HOST, to = is_source ? HOST : DEVICE;
    ompt_id_t operation = ++last_operation;
    bytes = has("no-sizes") ? 0 : bytes;
    CALL(target_data_op_emi, ompt_scope_begin, target_task, &target_data, &operation, type, source, from,
         known_at_first, to, bytes, NULL);
    CALL(target_data_op, 7, operation, type, source, from, known_at_first, to, bytes, NULL);
    if (is_copy)
        enqueue((ompt_record_ompt_t){has("old") ? ompt_callback_target_data_op : ompt_callback_target_data_op_emi,
                                     .record.target_data_op = {operation, type, .bytes = bytes}});
    CALL(target_data_op_emi, ompt_scope_end, target_task, &target_data, &operation, type, source, from, destination, to,
         bytes, NULL);
}

static void kernel(void)
{
    ompt_id_t operation = ++last_operation;
    CALL(target_submit_emi, ompt_scope_begin, &target_data, &operation, 1);
    CALL(target_submit, 7, operation, 1);
    enqueue((ompt_record_ompt_t){has("old") ? ompt_callback_target_submit : ompt_callback_target_submit_emi,
                                 .record.target_kernel = {operation, 1, 1}});
    CALL(target_submit_emi, ompt_scope_end, &target_data, &operation, 1);
}

/* The program. */

#define DIRECTIVE(id, construct, name, kind, ...) { \
    opari_py_enter(OMP(id, construct, name)); \
    directive = name; \
    target(kind, ompt_scope_begin); __VA_ARGS__; target(kind, ompt_scope_end); \
    opari_py_exit(id); }

static char resident, passing;

static void *run_target_task(void *task)
{
    directive = "deferred";
    target_task = task;
    target(ompt_target_nowait, ompt_scope_begin);
    kernel();
    target(ompt_target_nowait, ompt_scope_end);
    return NULL;
}

static void program(void)
{
    DIRECTIVE(1, "target enter data", "enter", ompt_target_enter_data, data(ompt_target_data_alloc, &resident, 1000),
              data(ompt_target_data_transfer_to_device, &resident, 1000))
    for (int visit = 0; visit < 2; visit++) {
        DIRECTIVE(2, "target", "resident", ompt_target, kernel())
        DIRECTIVE(3, "target", "mapping", ompt_target, data(ompt_target_data_alloc, &passing, 200),
                  data(ompt_target_data_transfer_to_device, &passing, 200), kernel(),
                  data(ompt_target_data_transfer_from_device, &passing, 30), synchronize(),
                  data(ompt_target_data_delete, &passing, 0))
    }
    ompt_data_t task = ompt_data_none;
    opari_py_enter(OMP(4, "target", "deferred"));
    CALL(task_create, &encountering_task, NULL, &task, ompt_task_target, false, NULL);
    opari_py_exit(4);
    pthread_t helper;
    REGION(5, "meanwhile", pthread_create(&helper, NULL, run_target_task, &task), pthread_join(helper, NULL))
}

int main(int count, char **words)
{
    arguments = words;
    setvbuf(stdout, NULL, _IOLBF, 0);
    sem_init(&submitted, 0, 0);
    sem_init(&done, 0, 0);
    pthread_t device;
    pthread_create(&device, NULL, run_device, NULL);
    ompt_start_tool_result_t *tool = ompt_start_tool(202111, "stand-in");
    if (!tool || !tool->initialize(look_up, HOST, &tool->tool_data))
        return 3;
    CALL(device_initialize, DEVICE, "sm_90", &is_finalized, has("untraced") ? NULL : look_up, NULL);
    program();
    if (has("killed"))
        raise(SIGKILL);
    if (has("no-finalize"))
        return 0;
    is_closing = true;
    if (!has("unannounced")) {
        CALL(device_finalize, DEVICE);
    }
    is_finalized = true;
    tool->finalize(&tool->tool_data);
    deliver();
    return 0;
}
