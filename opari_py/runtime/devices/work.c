/* Kernels and copies: their counts, bytes and times, in the profile and the trace. */
#include "devices.h"

#include <stdio.h>

#define KERNEL_BIT 1u

/* What the link flags ask for. */
__attribute__((visibility("hidden"), used)) const char opari_py_devices_anchor = 0;

int opd_device(int number)
{
    return number >= 0 && number < UNKNOWN_DEVICE ? number : UNKNOWN_DEVICE;
}

/* Once for each device that is used, and again in a forked child. */
void opd_name_device(int device, const char *api, const char *timing, const char *type)
{
    static unsigned named[DEVICE_SLOTS];
    unsigned generation = opari_py_this_process().forks + 1;
    if (LOAD(named[device]) == generation ||
        __atomic_exchange_n(&named[device], generation, __ATOMIC_RELAXED) == generation)
        return;
    char note[256];
    opari_py_saved saved = opari_py_save();
    snprintf(note, sizeof note, "device %d %s %s %s", device, api, timing, type);
    opari_py_note_device(note);
    opari_py_restore(saved);
}

static int32_t key_of(const Work *work)
{
    int code = work->queue == NO_QUEUE ? 0 : work->queue == DEFAULT_QUEUE ? 1 : work->queue + 2;
    return work->device + DEVICE_SLOTS * code;
}

void opd_credit(const Work *work, const char *metric, uint64_t amount)
{
    opari_py_credit(work->origin, metric, key_of(work), amount);
}

static void trace_work(const Work *work, uint8_t kind, uint64_t begin, uint64_t end)
{
    if (work->origin.node)
        opari_py_trace_work((opari_py_event){.kind = kind, .subject = work->origin.path, .peer = work->device,
                                        .tag = work->queue, .size = kind == OPARI_PY_LAUNCH ? 0 : work->bytes,
                                        .token = work->token, .begin = begin, .end = end});
}

/* Marks, on the calling thread, where a visit's work was asked for, and gives it its token. */
void opd_launch(Work *work)
{
    static uint32_t tokens;
    while (!work->token)
        work->token = __atomic_add_fetch(&tokens, 1, __ATOMIC_RELAXED);
    trace_work(work, OPARI_PY_LAUNCH, 0, 0);
}

void opd_count(Work *work)
{
    if (!work->token)
        opd_launch(work);
    if (work->kind == OPARI_PY_KERNEL) {
        opd_credit(work, "launches", 1);
        opd_note_memory(work);
    } else {
        bool to_device = work->kind == OPARI_PY_TO_DEVICE;
        opd_credit(work, "transfers", 1);
        if (work->bytes)
            opd_credit(work, to_device ? "bytes_to_device" : "bytes_from_device", work->bytes);
        else
            opd_credit(work, to_device ? "lacks_bytes_to_device" : "lacks_bytes_from_device", 1);
    }
    work->submitted = opari_py_monotonic_ns();
}

/* Where every copy is reported, a directive that makes none has moved 0 bytes. */
void opd_no_copies_yet(const Work *work)
{
    opd_credit(work, "bytes_to_device", 0);
    opd_credit(work, "bytes_from_device", 0);
}

static void credit_time(const Work *work, uint64_t length)
{
    opd_credit(work, work->kind == OPARI_PY_KERNEL ? "kernel_ns" : "transfer_ns", length);
}

void opd_time(const Work *work, uint64_t begin, uint64_t end)
{
    credit_time(work, end - begin);
    trace_work(work, work->kind, begin, end);
}

void opd_lack_time(const Work *work)
{
    opd_credit(work, work->kind == OPARI_PY_KERNEL ? "lacks_kernel_ns" : "lacks_transfer_ns", 1);
}

void opd_await_time(const Work *work, bool awaits)
{
    opd_credit(work, work->kind == OPARI_PY_KERNEL ? "awaits_kernel_ns" : "awaits_transfer_ns", awaits ? 1 : UINT64_MAX);
}

void opd_add_to_batch(Batch *batch, const Work *work)
{
    if (!batch->kinds)
        *batch = (Batch){.first = *work, .is_spoilt = batch->is_spoilt};
    batch->kinds |= 1u << (work->kind - OPARI_PY_KERNEL);
    batch->bytes += work->bytes;
}

/* `is_idle`: the library has just waited for all of it. */
void opd_end_batch(Batch *batch, bool is_idle)
{
    Work work = batch->first;
    bool has_kernels = batch->kinds & KERNEL_BIT, has_copies = batch->kinds & ~KERNEL_BIT;
    if (is_idle && !batch->is_spoilt && has_kernels != has_copies) {
        uint64_t end = opari_py_monotonic_ns() - batch->excluded;
        bool is_one_kind = !(batch->kinds & (batch->kinds - 1));
        work.bytes = batch->bytes;
        credit_time(&work, end - work.submitted);
        if (is_one_kind)
            trace_work(&work, work.kind, work.submitted, end);
    } else {
        if (has_kernels)
            opd_credit(&work, "lacks_kernel_ns", 1);
        if (has_copies)
            opd_credit(&work, "lacks_transfer_ns", 1);
    }
    *batch = (Batch){.kinds = 0};
}
