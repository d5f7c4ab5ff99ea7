/* What adapters (CPython, MPI, OMPT, OpenACC) may call besides the probes. Instrumented code never includes this.
 *
 * Every copy of the core in a process works on the same state, so an adapter may carry its own copy. All calls are
 * thread-safe, keep errno and cannot fail. After fork() the child starts an empty profile: region ids stay valid
 * there, as do metrics, which go by name.
 */
#ifndef OPARI_PY_ADAPTER_H
#define OPARI_PY_ADAPTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "opari_py.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Source regions have ids of 48 bits. An adapter puts its own under one of these. Zero is no id. */
#define OPARI_PY_ID_FUNCTION (UINT64_C(1) << 63)
#define OPARI_PY_ID_MPI (UINT64_C(1) << 62)
#define OPARI_PY_ID_TOOL (UINT64_C(1) << 61)

/* opari_py_enter for the wrapper of an MPI call. The visit is booked to the code that called the wrapper. */
void opari_py_enter_call(uint64_t id, const char *descriptor);
/* Names the kernel that Kokkos runs on this thread from now on. With a length of 0 there is none. */
void opari_py_label(const char *text, size_t length);

/* A generator or a coroutine leaves its region and comes back, on any thread, without a new visit. */
void opari_py_suspend(uint64_t id);
void opari_py_resume(uint64_t id, const char *descriptor);

/* A region in the parts that an OpenMP library reports. `id` comes from opari_py_region_at, and 0 is ignored. Without
 * `visit` the part goes on with an earlier visit; without `whole` its length is not that of a visit. */
typedef enum { OPARI_PY_PLAIN, OPARI_PY_TASK, OPARI_PY_ITERATION } opari_py_frame_kind;
void opari_py_open(uint64_t id, opari_py_frame_kind kind, bool waiting, bool visit);
void opari_py_close(uint64_t id, bool whole);

/* Regions that are known by an address in the code. On a thread's first visit the describer returns the id, or 0 for
 * no region, and points `descriptor` at a text that may lie in `scratch`. Its own probes are ignored. */
#define OPARI_PY_SCRATCH_SIZE 16384
typedef uint64_t (*opari_py_describer)(const void *address, const void *data, void *scratch, const char **descriptor);
/* Returns an id that probes may use without a descriptor, or 0. `kind` is a literal, and tells apart the regions that
 * share an address. */
uint64_t opari_py_region_at(const void *address, const char *kind, opari_py_describer describe, const void *data);
void opari_py_enter_function(const void *address, opari_py_describer describe);
void opari_py_exit_function(const void *address);
/* What the filter says of a region, or `otherwise` if no rule matches. It is for describers: the core filters all
 * regions itself but those under OPARI_PY_ID_FUNCTION. */
bool opari_py_is_excluded(uint64_t id, const char *descriptor, bool otherwise);
/* Has the report say that visits are missing. */
void opari_py_lose_visits(void);

/* A team that no OpenMP library knows. The thread that forks is member 0, and ends with opari_py_join(id). Every
 * member calls opari_py_team_begin, then opari_py_arrive(id). The handle is valid until the join, and may be null.
 * A member's thread may end before the join. `size` is 0 if it is not known. */
typedef struct opari_py_team opari_py_team;
opari_py_team *opari_py_team_fork(uint64_t id, const char *descriptor);
void opari_py_team_begin(opari_py_team *team, uint64_t id, int member, int size);
uint64_t opari_py_team_region(const opari_py_team *team);

/* Whether the construct at this address is sure to have no probe of its own, so that an adapter may measure it. Ask
 * as it begins. A probe comes ahead of a team, and opens a region ahead of an announced construct. Any other leaves no
 * sign, and so is never measured in a module with probes. A task counts as announced: its probe takes the visit back. */
typedef enum { OPARI_PY_TEAM, OPARI_PY_ANNOUNCED, OPARI_PY_UNANNOUNCED } opari_py_construct;
bool opari_py_lacks_probes(const void *address, opari_py_construct construct);
/* Whether the address is in one of the runtime's hooks, which stand between a module with probes and its library. */
bool opari_py_is_in_hook(const void *address);
/* Has the innermost region, whatever it is, wait for tasks between the two calls. */
typedef struct {
    uint64_t id, waited_before;
} opari_py_task_wait;
opari_py_task_wait opari_py_begin_task_wait(void);
void opari_py_end_task_wait(opari_py_task_wait wait);
/* Says that a module has been loaded, perhaps where another one was. */
void opari_py_forget_addresses(void);

/* Declares this process's end a normal one. Call it ahead of a deliberate _exit or exec; exit needs no call. */
void opari_py_finish(void);
/* The same if the calling thread has no region open. A signal handler may call it. */
void opari_py_finish_if_idle(void);

/* Adds an amount to a metric of the innermost open region, if that is `id` or `id` is 0. The key is a peer's rank
 * or a device; reports sum over keys. A name that ends in _ns is shown in seconds, and of one that begins with peak_
 * the largest amount is shown. Known names: bytes_sent, bytes_received, bytes_to_device, bytes_from_device,
 * kernel_ns, transfer_ns. */
#define OPARI_PY_NO_KEY (-1)
void opari_py_add(uint64_t id, const char *metric, int32_t key, uint64_t amount);

/* The calling thread's call path, or 0 outside any region; and a way to credit it later, from any thread. */
uint32_t opari_py_here(void);
void opari_py_add_at(uint32_t path, const char *metric, int32_t key, uint64_t amount);

/* Gives, ahead of its first visit, the lines of a region whose descriptor has none. They hold in forked children too. */
void opari_py_place(uint64_t id, unsigned first_line, unsigned last_line);

/* Keeps a line of text with the profile (Process.notes in Python); by custom its first word says what it is. */
void opari_py_note(const char *text);

/* Keeps a record of the adapter's own with the profile, together with the calling thread. `tag` is four lower-case
 * letters, or else nothing is kept. A reader that does not know the tag skips the record. This call takes a lock. */
void opari_py_record(const char *tag, const void *bytes, uint32_t length);

/* Both hooks run on the thread itself, one at a time, and may call anything here; either may be null. `start` runs at
 * the thread's first probe in any copy of the runtime, and again in a forked child. `end` runs when a thread whose
 * start the hooks saw exits, which the thread that ends the process never does. Add the hooks in a constructor, and
 * remove them in a destructor: once that call returns, neither runs. The structure must last until then. */
typedef struct opari_py_thread_hooks {
    void (*start)(void), (*end)(void);
    struct opari_py_thread_hooks *next; /* this and the number are the runtime's */
    unsigned number;
} opari_py_thread_hooks;
void opari_py_add_thread_hooks(opari_py_thread_hooks *hooks);
void opari_py_remove_thread_hooks(opari_py_thread_hooks *hooks);

/* Replaces the rank that the launcher's environment gave. */
void opari_py_set_rank(int32_t rank, int32_t ranks);

/* Null if the launcher or a parent has named this process's run. Else the name of its profile; `folder` then gets a
 * place that the other ranks of its job would choose too. */
const char *opari_py_unsettled_run(char *folder, size_t capacity);
/* Moves such a process, with what it has recorded, into the run of that token. */
void opari_py_join_run(uint64_t token);

/* The runtime's clock, in ticks; and the ticks for a reading of CLOCK_MONOTONIC. */
uint64_t opari_py_now(void);
uint64_t opari_py_ticks_at(uint64_t monotonic_ns);
/* Says that this process's clock read `ticks` when rank 0's read `reference`. From the first and the last such pair
 * the reader takes this host's offset and drift. */
void opari_py_align_clock(uint64_t ticks, uint64_t reference);

/* Events that adapters trace, inside the call's region. `subject` is a communicator, window or file, which a note
 * defines; `peer` is a rank in it. */
typedef enum {
    OPARI_PY_SEND = 32,        /* subject, peer, tag, size */
    OPARI_PY_RECEIVE,          /* subject, peer, tag, size */
    OPARI_PY_SEND_START,       /* subject, peer, tag, size; token: the request */
    OPARI_PY_SEND_COMPLETE,    /* token */
    OPARI_PY_RECEIVE_START,    /* subject, token; peer and tag, negative for a wildcard */
    OPARI_PY_RECEIVE_COMPLETE, /* subject, peer, tag, size, token */
    OPARI_PY_REQUEST_CANCELLED, /* token */
    OPARI_PY_COLLECTIVE_BEGIN,
    OPARI_PY_COLLECTIVE_END,   /* subject; detail: the operation; peer: the root; size: sent; token: received */
    OPARI_PY_PUT,              /* subject, peer, size */
    OPARI_PY_GET,              /* subject, peer, size */
    OPARI_PY_LOCK_TAKEN,       /* token: the lock's address */
    OPARI_PY_LOCK_FREED,       /* token */
    /* Work on a device, in any order and on any thread. subject: the call path that asked for it; peer: the device;
     * tag: its queue, -1 for none and -2 for the default one; begin, end; token: the same for a LAUNCH and all its
     * work. The LAUNCH of a deferred directive does not know the device yet. */
    OPARI_PY_LAUNCH = 64,
    OPARI_PY_KERNEL,
    OPARI_PY_TO_DEVICE,   /* size */
    OPARI_PY_FROM_DEVICE, /* size */
    /* From here to 254 are for adapters' own events. A reader that does not know a kind skips it. */
    OPARI_PY_OWN_EVENT = 128,
} opari_py_event_kind;

typedef struct {
    uint8_t kind;
    uint8_t with_last; /* take the time of the thread's last probe, and read no clock */
    uint16_t detail;
    uint32_t subject;
    int32_t peer, tag;
    uint64_t size, token, begin, end; /* begin and end are ticks */
} opari_py_event;

int opari_py_tracing(void);
/* The path of this process's trace; null if it has none. */
const char *opari_py_trace_file(void);
/* The folder of this process's run. Its files may lie on the node's own storage until the end. */
const char *opari_py_run_folder(void);
/* A number that the ranks of one launch share, and other launches do not; 0 if the launcher is not known. */
uint64_t opari_py_job(void);
void opari_py_trace(const opari_py_event *event);

/* Work on devices. A library may report it on helper threads, which these calls never show as the program's. */

/* A directive gives work to a device all through its visit, or only at the two ends of host code. */
typedef enum { OPARI_PY_OFFLOAD_NONE, OPARI_PY_OFFLOAD_WORK, OPARI_PY_OFFLOAD_DATA_SCOPE } opari_py_offload;
/* The thread and call path that asked for work. A node of 0 is none. */
typedef struct {
    uint32_t node, path;
} opari_py_origin;
/* The calling thread's innermost region: its id or 0; and its origin, if it is an offloading directive. */
uint64_t opari_py_innermost(void);
opari_py_origin opari_py_origin_here(opari_py_offload *offload);
/* Counts a visit to a region of opari_py_region_at's, and returns its origin. */
opari_py_origin opari_py_count_origin(uint64_t id);
/* What opari_py_queue has said of the innermost region, if anything. */
bool opari_py_take_queue(int64_t *queue);
/* Like opari_py_add, opari_py_trace and opari_py_note. `begin` and `end` are past readings of CLOCK_MONOTONIC, or 0. */
void opari_py_credit(opari_py_origin origin, const char *metric, int32_t key, uint64_t amount);
void opari_py_trace_work(opari_py_event event);
void opari_py_note_device(const char *text);

#ifdef __cplusplus
}
#endif

#endif
