/* The memory that the program holds on each device. Libraries seldom say how large a freed block was. */
#include "devices.h"

static struct {
    uint64_t in_use;
    bool has_unlisted; /* blocks whose address was not given */
    bool is_unknown;
} memories[DEVICE_SLOTS];

void opd_note_memory(const Work *work)
{
    uint64_t in_use = LOAD(memories[work->device].in_use);
    if (LOAD(memories[work->device].is_unknown))
        opari_py_credit(work->origin, "lacks_peak_device_bytes", work->device, 1);
    else if (in_use)
        opari_py_credit(work->origin, "peak_device_bytes", work->device, in_use);
}

void opd_allocate(const Work *work, const void *address)
{
    if (!work->bytes)
        STORE(memories[work->device].is_unknown, true);
    if (!address || !opd_enter(LEDGER_BLOCK, work->device, (uintptr_t)address, work))
        STORE(memories[work->device].has_unlisted, true);
    __atomic_add_fetch(&memories[work->device].in_use, work->bytes, __ATOMIC_RELAXED);
    opari_py_credit(work->origin, "allocations", work->device, 1);
    opd_note_memory(work);
}

void opd_free(int device, const void *address, uint64_t bytes)
{
    Work block;
    if (opd_look_up(LEDGER_BLOCK, device, (uintptr_t)address, &block, true))
        bytes = block.bytes;
    else if (!LOAD(memories[device].has_unlisted))
        return; /* it was never counted */
    if (!bytes || __atomic_fetch_sub(&memories[device].in_use, bytes, __ATOMIC_RELAXED) < bytes)
        STORE(memories[device].is_unknown, true);
}
