/* What the OMPT and OpenACC adapters share: the accounts of work and memory on devices.
 *
 * A figure is never left short in silence. Where an amount is not known, `lacks_METRIC` is counted in its place, and
 * while a device has still to report it, `awaits_METRIC`. The reader then leaves that region's figure out.
 * Times are nanoseconds of CLOCK_MONOTONIC.
 */
#ifndef OPARI_PY_DEVICES_H
#define OPARI_PY_DEVICES_H

#include "../include/opari_py_prelude.h"

/* A metric's key is the device plus DEVICE_SLOTS times the code of the queue; see measurement/devices.py. */
#define DEVICE_SLOTS 1024
#define HOST_DEVICE (DEVICE_SLOTS - 1)
#define UNKNOWN_DEVICE (DEVICE_SLOTS - 2)
#define NO_QUEUE (-1)
#define DEFAULT_QUEUE (-2)
/* Stands for itself and all above, so that a queue for each iteration cannot fill the profile. */
#define LAST_QUEUE 1024

/* A kernel or a copy. Its token is that of the directive's visit. */
typedef struct {
    opari_py_origin origin;
    uint32_t token;
    uint8_t kind; /* OPARI_PY_KERNEL, OPARI_PY_TO_DEVICE or OPARI_PY_FROM_DEVICE */
    int device, queue;
    uint64_t bytes, submitted;
} Work;

/* Work that a thread has submitted to a device that says nothing of when it runs, since it last saw that device idle.
 * If that is all kernels or all copies, the time until it is idle again is theirs. */
typedef struct {
    Work first;
    unsigned kinds; /* a bit for each */
    uint64_t bytes, excluded;
    bool is_spoilt; /* by work that is timed in another way */
} Batch;

/* A list of copies from a device, which are looked at once they are in the host's memory. */
typedef struct Arrival Arrival;

typedef enum { LEDGER_BLOCK, LEDGER_OPERATION, LEDGER_PATH } Book;

#pragma GCC visibility push(hidden)

/* work.c */
int opd_device(int number);
void opd_name_device(int device, const char *api, const char *timing, const char *type);
void opd_credit(const Work *work, const char *metric, uint64_t amount);
void opd_launch(Work *work);
void opd_count(Work *work);
void opd_no_copies_yet(const Work *work);
void opd_time(const Work *work, uint64_t begin, uint64_t end);
void opd_lack_time(const Work *work);
void opd_await_time(const Work *work, bool awaits);
void opd_add_to_batch(Batch *batch, const Work *work);
void opd_end_batch(Batch *batch, bool is_idle);

/* memory.c. An address or a size of 0 is not known. */
void opd_allocate(const Work *work, const void *address);
void opd_free(int device, const void *address, uint64_t bytes);
void opd_note_memory(const Work *work);

/* contents.c */
bool opd_hashes(void);
void opd_inspect_copy(Arrival **arrivals, Batch *batch, const Work *work, const void *host, bool is_blocking);
void opd_inspect_arrivals(Arrival **arrivals, bool is_idle);

/* ledger.c */
bool opd_enter(Book book, int device, uint64_t key, const Work *work);
bool opd_look_up(Book book, int device, uint64_t key, Work *work, bool remove);

/* call_sites.c */
unsigned opd_call_site(const void *return_address, char *file, char *function, size_t capacity);

/* places.c: regions for what has no probe */
uint64_t opd_region_at(const void *return_address, const char *group, const char *construct, const char *flags);

#pragma GCC visibility pop

#endif
