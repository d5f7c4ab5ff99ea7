/* OPARI_PY_HASH_TRANSFERS: which copies carry nothing new. Only the host's side of a copy is read.
 *
 * A copy to a device is unchanged if it holds what the same memory held when it last went there or came from there.
 * A copy from a device is unchanged if it leaves the host's memory as it was.
 */
#include "devices.h"

#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#define PIECE_WORDS 16384
#define LANES 4
/* No digest has this value, nor 0, which stands for memory that has not crossed yet. */
#define UNREADABLE 1

struct Arrival {
    Arrival *next;
    Work work;
    const void *host;
    uint64_t before;
    bool is_blocking;
};

bool opd_hashes(void)
{
    static int setting; /* 1 for no, 2 for yes */
    if (!LOAD(setting)) {
        const char *text = getenv("OPARI_PY_HASH_TRANSFERS");
        STORE(setting, text && *text && strcmp(text, "0") ? 2 : 1);
    }
    return setting == 2;
}

static uint64_t stir(uint64_t state, uint64_t word)
{
    state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return state ^ state >> 29;
}

/* The kernel does the reading, since a library may name a device's memory as the host's, and that must not crash. */
static uint64_t digest_of(const Work *work, const void *host)
{
    uint64_t start = opari_py_monotonic_ns(), lanes[LANES] = {1, 2, 3, 4}, done = 0;
    opari_py_saved saved = opari_py_save();
    uint64_t *piece = host ? malloc(PIECE_WORDS * sizeof *piece) : NULL;
    while (piece && done < work->bytes) {
        size_t size = work->bytes - done < PIECE_WORDS * sizeof *piece ? work->bytes - done : PIECE_WORDS * sizeof *piece;
        size_t rounds = (size + sizeof lanes - 1) / sizeof lanes;
        memset(piece + (rounds - 1) * LANES, 0, sizeof lanes);
        struct iovec here = {piece, size}, there = {(char *)host + done, size};
        if (process_vm_readv(getpid(), &here, 1, &there, 1, 0) != (ssize_t)size)
            break;
        for (const uint64_t *words = piece; rounds--; words += LANES) {
            for (int lane = 0; lane < LANES; lane++)
                lanes[lane] = stir(lanes[lane], words[lane]);
        }
        done += size;
    }
    free(piece);
    opari_py_restore(saved);
    opd_credit(work, "hashing_ns", opari_py_monotonic_ns() - start);
    uint64_t digest = 0;
    for (int lane = 0; lane < LANES; lane++)
        digest = stir(digest, lanes[lane]);
    return done && done == work->bytes ? digest | 2 : UNREADABLE;
}

/* Keeps the digest of what crosses now, and returns that of the last crossing. */
static uint64_t exchange_digest(const Work *work, const void *host, uint64_t digest)
{
    static opari_py_table digests;
    uint64_t span = work->bytes * DEVICE_SLOTS + (uint64_t)work->device, earlier = UNREADABLE;
    int *lock = opari_py_this_process().lock;
    opari_py_lock(lock);
    uint64_t *kept = opari_py_table_get(&digests, (uintptr_t)host, span);
    if (kept || ((kept = opari_py_allocate(sizeof *kept)) && opari_py_table_put(&digests, (uintptr_t)host, span, kept))) {
        earlier = *kept;
        *kept = digest;
    }
    opari_py_unlock(lock);
    return earlier;
}

static void compare_digests(const Work *work, uint64_t before, uint64_t after)
{
    bool to_device = work->kind == OPARI_PY_TO_DEVICE;
    if (before == UNREADABLE || after == UNREADABLE)
        opd_credit(work, to_device ? "lacks_unchanged_bytes_to_device" : "lacks_unchanged_bytes_from_device", 1);
    else
        opd_credit(work, to_device ? "unchanged_bytes_to_device" : "unchanged_bytes_from_device",
                   before == after ? work->bytes : 0);
}

/* Ahead of a copy. `host` is null if the copy has no known side on the host. */
void opd_inspect_copy(Arrival **arrivals, Batch *batch, const Work *work, const void *host, bool is_blocking)
{
    /* Earlier work goes on meanwhile, so the wait for it no longer says how long it took. */
    batch->is_spoilt |= batch->kinds != 0;
    uint64_t digest = digest_of(work, host);
    if (work->kind == OPARI_PY_TO_DEVICE) {
        compare_digests(work, exchange_digest(work, host, digest), digest);
        return;
    }
    opari_py_saved saved = opari_py_save();
    Arrival *arrival = malloc(sizeof *arrival);
    opari_py_restore(saved);
    if (arrival) {
        *arrival = (Arrival){*arrivals, *work, host, digest, is_blocking};
        *arrivals = arrival;
    } else {
        compare_digests(work, digest, UNREADABLE);
    }
}

/* At a directive's end. `is_idle`: the library has waited for its copies. */
void opd_inspect_arrivals(Arrival **arrivals, bool is_idle)
{
    for (Arrival *arrival; (arrival = *arrivals);) {
        uint64_t digest = is_idle || arrival->is_blocking ? digest_of(&arrival->work, arrival->host) : UNREADABLE;
        exchange_digest(&arrival->work, arrival->host, digest);
        compare_digests(&arrival->work, arrival->before, digest);
        *arrivals = arrival->next;
        opari_py_saved saved = opari_py_save();
        free(arrival);
        opari_py_restore(saved);
    }
}
