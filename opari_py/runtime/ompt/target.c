/* Target regions, data operations and kernel launches, as the host sees them.
 *
 * The callbacks of a region all come on the thread that runs its target task. Its directive is that thread's innermost
 * region, or for a deferred one the region in which the task was created.
 */
#include "adapter.h"

typedef struct Visit {
    struct Visit *outer, *inner;
    Work work; /* the latest, which holds the origin and the token */
    Batch batch;
    Arrival *arrivals;
    uint64_t own_region, bookkeeping_since;
    bool is_deferred, is_timing;
    bool is_lone; /* it stands for one operation that is no part of a target region */
} Visit;

/* A kernel that runs on the host may start another target task on the same thread. */
static __thread struct {
    Visit outermost, *current;
    unsigned unrecorded; /* for want of memory */
} visits;

bool opo_operations_have_ends;
static bool hears_targets, hears_copies, hears_kernels;
static LoadedSegment offloading_library;
static int (*get_task_info)(int level, int *flags, ToolData **task, void **frame, ToolData **parallel, int *thread);

bool opo_in_target(void)
{
    return visits.current != NULL;
}

static Visit *push_visit(opari_py_origin origin, int device)
{
    Visit *outer = visits.current, *visit = outer ? outer->inner : &visits.outermost;
    if (visits.unrecorded || (!visit && !(visit = outer->inner = opari_py_allocate(sizeof *visit)))) {
        visits.unrecorded++;
        return NULL;
    }
    *visit = (Visit){outer, visit->inner, .work = {.origin = origin, .device = opd_device(device), .queue = NO_QUEUE}};
    return visits.current = visit;
}

static void pop_visit(void)
{
    Visit *visit = visits.current;
    if (visits.unrecorded) {
        visits.unrecorded--;
    } else if (visit) {
        opd_end_batch(&visit->batch, !visit->is_deferred);
        opd_inspect_arrivals(&visit->arrivals, !visit->is_deferred);
        if (visit->own_region)
            opari_py_exit(visit->own_region);
        visits.current = visit->outer;
    }
}

static opari_py_origin visit_routine(const void *return_address)
{
    return opari_py_count_origin(opd_region_at(return_address, "openmp", "device routine", "count,role=device_call"));
}

/* A target task carries its directive's node and its token. False if it is no such task. */
bool opo_defer(ToolData *task, int flags, const void *return_address)
{
    if (!(flags & TASK_TARGET))
        return false;
    opari_py_offload offload;
    Work work = {.origin = opari_py_origin_here(&offload), .device = -1, .queue = NO_QUEUE};
    if (is_in_shared_library(&offloading_library, return_address))
        work.origin = visit_routine(NULL); /* omp_target_memcpy_async and its kin */
    else if (offload != OPARI_PY_OFFLOAD_WORK)
        work.origin = opari_py_count_origin(
            opd_region_at(return_address, "openmp", "target nowait", "count,nowait,role=kernel"));
    if (opd_enter(LEDGER_PATH, 0, work.origin.node, &work)) {
        opd_launch(&work);
        task->value = (uint64_t)work.origin.node << 32 | work.token;
    }
    return true;
}

static bool find_deferred(const ToolData *task, Work *work)
{
    if (!task || !task->value || !opd_look_up(LEDGER_PATH, 0, task->value >> 32, work, false))
        return false;
    work->token = (uint32_t)task->value;
    return true;
}

static uint64_t region_for(int kind, const void *return_address)
{
    static const char *const constructs[][2] = {{"target", "outside,role=kernel"},
                                                {"target enter data", "outside,role=device_map"},
                                                {"target exit data", "outside,role=device_map"},
                                                {"target update", "outside,role=device_update"}};
    const char *const *construct = constructs[kind >= TARGET && kind <= TARGET_UPDATE ? kind - TARGET : 0];
    return opd_region_at(return_address, "openmp", construct[0], construct[1]);
}

static void begin_target(int kind, int device, const ToolData *task, const ToolData *target_task,
                         const void *return_address)
{
    Work deferred;
    bool is_nowait = kind & TARGET_NOWAIT_BIT;
    kind &= ~TARGET_NOWAIT_BIT;
    opari_py_offload offload;
    Visit *visit = push_visit(opari_py_origin_here(&offload), device);
    if (!visit)
        return;
    bool is_end_of_scope = kind == TARGET_ENTER_DATA || kind == TARGET_EXIT_DATA;
    if (find_deferred(target_task, &deferred) || find_deferred(task, &deferred)) {
        visit->work.origin = deferred.origin;
        visit->work.token = deferred.token;
        is_nowait = true;
    } else if (offload == OPARI_PY_OFFLOAD_NONE || (offload == OPARI_PY_OFFLOAD_DATA_SCOPE && !is_end_of_scope)) {
        uint64_t id = visit->own_region = region_for(kind, return_address);
        if (id)
            opari_py_enter(id, NULL);
        bool is_open = id && opari_py_innermost() == id;
        visit->work.origin = is_open ? opari_py_origin_here(&offload) : (opari_py_origin){0, 0};
    }
    visit->is_deferred = is_nowait;
    /* Work that nobody reports may be part of the wait. */
    visit->batch.is_spoilt = kind == TARGET && !(hears_copies && hears_kernels);
    if (hears_copies)
        opd_no_copies_yet(&visit->work);
}

static void on_target_emi(int kind, int endpoint, int device, ToolData *task, ToolData *target_task, ToolData *target,
                          const void *return_address)
{
    if (endpoint & SCOPE_BEGIN)
        begin_target(kind, device, task, target_task, return_address);
    if (endpoint & SCOPE_END)
        pop_visit();
}

static void on_target(int kind, int endpoint, int device, ToolData *task, uint64_t target, const void *return_address)
{
    on_target_emi(kind, endpoint, device, task, NULL, NULL, return_address);
}

static Visit *current_visit(void)
{
    return visits.unrecorded ? NULL : visits.current;
}

static const ToolData *running_task(void)
{
    ToolData *task = NULL, *parallel;
    void *frame;
    int flags, thread;
    bool is_known = get_task_info && get_task_info(0, &flags, &task, &frame, &parallel, &thread) == TASK_INFO_AVAILABLE;
    return is_known ? task : NULL;
}

/* Outside a target region an operation is a device routine's, unless the library reports no regions at all. So it is
 * inside a kernel that runs on the host. */
static Visit *begin_operation(const void *return_address)
{
    if (current_visit() && !visits.current->is_timing)
        return visits.current;
    opari_py_offload offload;
    Work work = {.origin = opari_py_origin_here(&offload)};
    bool is_directives = offload == OPARI_PY_OFFLOAD_WORK || (offload == OPARI_PY_OFFLOAD_DATA_SCOPE && !hears_targets);
    if (visits.current || !(find_deferred(running_task(), &work) || is_directives))
        work.origin = visit_routine(return_address);
    Visit *visit = push_visit(work.origin, opo_only_device());
    if (visit) {
        visit->work.token = work.token;
        visit->is_lone = visit->is_deferred = true; /* nothing says when the device has done it */
    }
    return visit;
}

static void end_operation(void)
{
    Visit *visit = current_visit();
    if (visit && visit->is_timing)
        opd_time(&visit->work, visit->work.submitted, opari_py_monotonic_ns());
    if (visit && visit->bookkeeping_since)
        visit->batch.excluded += opari_py_monotonic_ns() - visit->bookkeeping_since;
    if (!visit || visit->is_lone) {
        pop_visit();
    } else {
        visit->is_timing = false;
        visit->bookkeeping_since = 0;
    }
}

/* `is_bracketed`: the operation's end will be reported, and comes no sooner than the library has done with it. */
static void submit(Visit *visit, uint8_t kind, uint64_t bytes, const void *host, uint64_t operation, bool is_bracketed)
{
    Work *work = &visit->work;
    if (!work->origin.node)
        return;
    work->kind = kind;
    work->bytes = bytes;
    opo_use_device(work);
    Timing timing = opo_timing(work);
    if (kind != OPARI_PY_KERNEL && opd_hashes())
        opd_inspect_copy(&visit->arrivals, &visit->batch, work, host, timing == TIMING_BLOCKING && is_bracketed);
    opd_count(work);
    if (timing == TIMING_TRACED && opd_enter(LEDGER_OPERATION, 0, operation, work))
        opd_await_time(work, true);
    else if (timing == TIMING_BLOCKING && is_bracketed)
        visit->is_timing = true;
    else {
        opd_add_to_batch(&visit->batch, work);
        return;
    }
    visit->batch.is_spoilt = true;
}

static uint64_t number_operation(uint64_t *operation)
{
    /* Above the library's own numbers, in case it gives those to the other kind of operation. */
    static uint64_t last = UINT64_C(1) << 63;
    uint64_t number = __atomic_add_fetch(&last, 1, __ATOMIC_RELAXED);
    if (operation)
        *operation = number;
    return number;
}

typedef struct {
    int type;
    const void *source, *destination;
    int source_device, destination_device;
    uint64_t bytes;
} DataOperation;

/* 0 for those that neither move nor hold data, such as an association. */
static int type_of(DataOperation data)
{
    int type = data.type & ~TARGET_DATA_ASYNC_BIT;
    if (type == TARGET_DATA_TRANSFER)
        return opo_is_device(data.destination_device) ? TARGET_DATA_TRANSFER_TO_DEVICE
                                                      : TARGET_DATA_TRANSFER_FROM_DEVICE;
    return type <= TARGET_DATA_DELETE ? type : 0;
}

/* Null for a copy between two devices. */
static const void *host_side(DataOperation data, bool is_from_device)
{
    if (opo_is_device(is_from_device ? data.destination_device : data.source_device))
        return NULL;
    return is_from_device ? data.destination : data.source;
}

static void begin_data_operation(DataOperation data, uint64_t operation, bool has_end, const void *return_address)
{
    int type = type_of(data);
    Visit *visit = type ? begin_operation(return_address) : NULL;
    if (!visit)
        return;
    bool is_source = type == TARGET_DATA_TRANSFER_FROM_DEVICE || (type == TARGET_DATA_DELETE && !data.destination);
    int region_device = visit->work.device;
    visit->work.device = opd_device(is_source ? data.source_device : data.destination_device);
    if (type == TARGET_DATA_DELETE) {
        opd_free(visit->work.device, is_source ? data.source : data.destination, data.bytes);
        visit->work.device = region_device;
    }
    if (type == TARGET_DATA_ALLOC || type == TARGET_DATA_DELETE)
        visit->bookkeeping_since = has_end && visit->batch.kinds ? opari_py_monotonic_ns() : 0;
    else
        submit(visit, is_source ? OPARI_PY_FROM_DEVICE : OPARI_PY_TO_DEVICE, data.bytes, host_side(data, is_source),
               operation, has_end && !(data.type & TARGET_DATA_ASYNC_BIT));
}

/* Only now is a new block's address known. */
static void end_data_operation(DataOperation data)
{
    Visit *visit = current_visit();
    if (visit && type_of(data) == TARGET_DATA_ALLOC) {
        visit->work.bytes = data.bytes;
        opo_use_device(&visit->work);
        opd_allocate(&visit->work, data.destination);
    }
    if (type_of(data))
        end_operation();
}

static void on_data_op_emi(int endpoint, ToolData *target_task, ToolData *target, uint64_t *operation, int type,
                           void *source, int source_device, void *destination, int destination_device, size_t bytes,
                           const void *return_address)
{
    DataOperation data = {type, source, destination, source_device, destination_device, bytes};
    if (endpoint & SCOPE_BEGIN)
        begin_data_operation(data, number_operation(operation), endpoint == SCOPE_BEGIN, return_address);
    if (endpoint & SCOPE_END)
        end_data_operation(data);
}

static void on_data_op(uint64_t target, uint64_t operation, int type, void *source, int source_device,
                       void *destination, int destination_device, size_t bytes, const void *return_address)
{
    DataOperation data = {type, source, destination, source_device, destination_device, bytes};
    begin_data_operation(data, operation, false, return_address);
    end_data_operation(data);
}

static void begin_kernel(uint64_t operation, bool has_end)
{
    Visit *visit = begin_operation(NULL);
    if (visit)
        submit(visit, OPARI_PY_KERNEL, 0, NULL, operation, has_end);
}

static void on_submit_emi(int endpoint, ToolData *target, uint64_t *operation, unsigned teams)
{
    if (endpoint & SCOPE_BEGIN)
        begin_kernel(number_operation(operation), endpoint == SCOPE_BEGIN);
    if (endpoint & SCOPE_END)
        end_operation();
}

static void on_submit(uint64_t target, uint64_t operation, unsigned teams)
{
    begin_kernel(operation, false);
    end_operation();
}

static bool listen_to_either(int event, Routine callback, int old_event, Routine old_callback)
{
    bool has_ends = opo_listen(event, callback, SET_ALWAYS);
    opo_operations_have_ends |= has_ends;
    return has_ends || opo_listen(old_event, old_callback, SET_ALWAYS);
}

void opo_listen_to_targets(Lookup lookup)
{
    get_task_info = (__typeof__(get_task_info))lookup("ompt_get_task_info");
    offloading_library = opy_segment_at((const void *)__tgt_register_lib);
    hears_targets = listen_to_either(CALLBACK_TARGET_EMI, (Routine)on_target_emi, CALLBACK_TARGET, (Routine)on_target);
    hears_copies = listen_to_either(CALLBACK_TARGET_DATA_OP_EMI, (Routine)on_data_op_emi, CALLBACK_TARGET_DATA_OP,
                                    (Routine)on_data_op);
    hears_kernels = listen_to_either(CALLBACK_TARGET_SUBMIT_EMI, (Routine)on_submit_emi, CALLBACK_TARGET_SUBMIT,
                                     (Routine)on_submit);
}
