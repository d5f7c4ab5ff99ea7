/* Regions that are known by an address in the code. Each thread asks the adapter about an address once. */
#include "frames.h"
#include "unprobed.h"

/* An id in a box, since a table cannot hold 0. */
typedef struct {
    uint64_t id;
} KnownAddress;

static COLD uint64_t add_address(Thread *thread, const void *address, uintptr_t key, opari_py_describer describe,
                                 const void *data)
{
    KnownAddress *known = opari_py_allocate(sizeof *known);
    if (!known || (!thread->scratch && !(thread->scratch = opari_py_allocate(OPARI_PY_SCRATCH_SIZE))))
        return 0;
    opari_py_saved saved = opari_py_save();
    const char *descriptor = NULL;
    uint64_t id = describe(address, data, thread->scratch, &descriptor);
    known->id = id && slot_of(thread, id, C_TEXT(descriptor)) ? id : 0;
    opari_py_table_put(&thread->addresses, (uintptr_t)address, key, known);
    opari_py_restore(saved);
    return known->id;
}

uint64_t opari_py_region_at(const void *address, const char *kind, opari_py_describer describe, const void *data)
{
    Thread *thread = claim_caller();
    if (!thread)
        return 0;
    /* No address has these bits set. */
    uintptr_t key = (uintptr_t)((uintptr_t)kind ^ (uint64_t)LOAD(opy_address_era) << 48);
    const KnownAddress *known = opari_py_table_get(&thread->addresses, (uintptr_t)address, key);
    uint64_t id = LIKELY(known) ? known->id : add_address(thread, address, key, describe, data);
    release(thread);
    return id;
}

/* By this copy's number as well: after a dlclose another library may get the same addresses. */
HOT const KnownAddress *known_function(const Thread *thread, const void *address)
{
    return opari_py_table_get(&thread->addresses, (uintptr_t)address, opy_copy);
}

void opari_py_enter_function(const void *address, opari_py_describer describe)
{
    Thread *thread = claim_caller();
    if (UNLIKELY(!thread))
        return;
    const KnownAddress *known = known_function(thread, address);
    uint64_t id = LIKELY(known) ? known->id : add_address(thread, address, opy_copy, describe, NULL);
    Frame *frame = id ? open_region(thread, id, NO_TEXT, FRAME_PLAIN, false, true) : NULL;
    if (frame)
        frame->caller = CALLERS_STACK;
    release(thread);
}

void opari_py_exit_function(const void *address)
{
    Thread *thread = claim_caller();
    if (UNLIKELY(!thread))
        return;
    const KnownAddress *known = known_function(thread, address);
    if (known && known->id && surface(thread, known->id, KIND(FRAME_PLAIN)))
        close_frame(thread, read_clock());
    release(thread);
}
