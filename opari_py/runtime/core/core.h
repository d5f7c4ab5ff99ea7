/* The runtime's state, and what its files ask of each other.
 *
 * A process may hold many copies of this code, and any may be unloaded. So all state lives in memory of its own,
 * found through process.c, and none of it points to code or to a literal.
 */
#ifndef OPARI_PY_CORE_H
#define OPARI_PY_CORE_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <time.h>

/* Protected: each library calls its own copy directly, and that copy sees the library's OpenMP. */
#pragma GCC visibility push(protected)
#include "../include/opari_py_adapter.h"
#pragma GCC visibility pop
#include "format.h"

/* Copies share state only if this matches. Raise it with any change to the structures here. */
#define STATE_VERSION "12"

#define MOST_METRICS 8

#define HOT static inline __attribute__((always_inline))
/* Not `cold`: with that GCC moves the end of the usual path out of line as well. */
#define COLD __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define STACK_DEPTH ((uintptr_t)__builtin_frame_address(0))
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)

/* A map from two words to a pointer. Nothing is ever removed. */
typedef struct {
    struct TableEntry {
        uint64_t first, second;
        void *value;
    } *entries;
    size_t capacity, count;
} Table;

/* A descriptor as a probe passes it: Fortran's has a length and no NUL. */
typedef struct {
    const char *start;
    size_t length;
} Text;
#define UNTIL_NUL SIZE_MAX
#define C_TEXT(string) ((Text){(string), UNTIL_NUL})
#define NO_TEXT ((Text){NULL, 0})

/* A directive that gives work to a device: all through its visit, or only at the two ends of host code. */
typedef enum { OFFLOAD_NONE, OFFLOAD_WORK, OFFLOAD_DATA_SCOPE } Offload;

typedef struct {
    uint32_t cell;
    bool excluded, untied, may_throttle, opens_team;
    Offload offload;
} Region;

/* The node that asked for work on a device, and its path. A node of 0 is none. */
typedef struct {
    uint32_t node, path;
} Origin;

typedef struct Path {
    const struct Path *parent;
    const Region *region;
    uint32_t cell;
} Path;

typedef enum { SLOT_TIMED, SLOT_COUNTED, SLOT_EXCLUDED } SlotMode;

/* What one thread knows of one region. */
typedef struct {
    uint64_t id;
    NodeCell *node; /* where the region is open, or else where it was last */
    const Region *region;
    SlotMode mode;
    unsigned until_trial; /* while it is only counted: visits until one is timed, to see if it is still short */
} Slot;

typedef enum { FRAME_PLAIN, FRAME_TASK, FRAME_ITERATION, FRAME_FORKER, FRAME_MEMBER, FRAME_ROOT } FrameKind;

typedef struct {
    uint64_t id;
    NodeCell *node;
    uint64_t start;
    uintptr_t stack; /* of an untied task, a wait in one, or an iteration: how deep its code runs */
    uint32_t path;
    uint8_t kind;
    bool waiting;
    bool whole;     /* a visit from its beginning, so its length says something */
    bool on_trial;
    bool outermost; /* of its region's frames */
} Frame;

typedef struct opari_py_team Team;

typedef struct Seat {
    struct Seat *next;
    SeatCell *cell;
    uint32_t index;
    Team *team;
    const TeamCell *team_cell; /* where the join of its round will be */
} Seat;

typedef struct Thread {
    Frame *top;
    Slot *slots;
    size_t slot_mask;
    ThreadCell *cell;
    Seat *seat; /* while it is a member of another thread's team */
    Frame *frames, *last_frame;
    uint64_t passed_over; /* a region that is known not to be open */
    bool busy;     /* inside a probe: a signal handler's probes must keep out */
    bool sampling;
    bool has_untied; /* it has run a task that may change thread */
    Chunk *buffer; /* null unless it is traced */
    uint32_t flush_from, capacity; /* counts of events */

    uint32_t index, refusals, reviews;
    uint64_t refused_at;
    size_t slot_count;
    Table nodes, sites, seats, values, metrics, functions;
    int counters[MOST_METRICS]; /* perf descriptors, the group's leader first */
    unsigned counter_count;
    uint64_t readings[MOST_METRICS];
    char *spare_cells;
    uint32_t spare_index, spare_count;
    Team *team, *outermost_team; /* the innermost that it has forked and not joined; the first of its records */
    Seat *last_seat;
    struct Site *last_site;
    uint64_t queue_of; /* the region whose probe has named `queue` */
    int64_t queue;
    void *scratch;    /* for symbols/, whose texts are too long for a thread's stack */
    unsigned holders; /* copies of the runtime that point here */
    struct Thread *next, *next_idle;
} Thread;

typedef struct Extent {
    struct Extent *next;
    char *start;
    uint64_t offset, size;
} Extent;

typedef struct Warning Warning;

/* What a forked child does not inherit. */
typedef struct {
    pid_t pid;
    uint64_t loaded_ns;
    bool started, warned;
    int lock;
    Header *header;
    char file[PATH_MAX]; /* empty if it could not be made */
    char *free_cells;
    uint64_t used, size;
    Extent *unmapped; /* parts of the profile that only memory holds */
    Table regions, paths, paths_by_cell, sites, metrics;
    Thread *threads, *idle_threads;
    char trace_file[PATH_MAX];
    uint64_t trace_size;
    Extent *unmapped_buffers;
    Thread *courier; /* records on behalf of threads that have no record */
    int courier_lock;
    Warning *unsaid; /* those that found no standard error */
} Recording;

typedef struct Rule Rule;

/* A metric that is read at every probe: a perf event, or the thread's CPU time. */
typedef struct {
    char name[48];
    bool is_cpu_time, user_only;
    uint32_t type;
    uint64_t config;
} Sampled;

typedef struct {
    /* Read by every probe, and hardly ever written. */
    bool off, counter_clock;
    _Alignas(CELL_SIZE) int copies;
    pthread_key_t thread_key;
    bool configured;
    uint64_t run, requested_folder;
    char folder[PATH_MAX];
    Rule *rules;
    uint64_t throttle_ns, ticks_per_ms;
    uint32_t chunk_size;
    Sampled sampled[MOST_METRICS];
    unsigned sampled_count;
    unsigned generation, loads; /* count forks, and copies that were ever loaded */
    unsigned openacc_listener; /* 1 + the copy that answers OpenACC's events */
    int arena_lock;
    char *arena;
    size_t arena_left;
    struct {
        uint64_t device, inode; /* both 0 if there was none */
        char path[PATH_MAX];    /* empty for a pipe or a socket */
    } standard_error;
    char scratch[PATH_MAX]; /* under the recording's lock: a probe may run on a small stack */
    char zeros[65536];
    Recording recording;
} Core;

/* What a hook hands to each member of a team. A combined construct has no probes inside, so the hook calls them. */
typedef struct {
    Team *team;
    uint64_t id;
    bool is_combined;
} Ticket;
#define NO_TICKET ((Ticket){NULL, 0, false})

/* On a cache line of its own: next to it lies libgomp's thread-local state, which the forking thread writes. */
typedef struct {
    _Alignas(64) Thread *thread;
    volatile bool shut_out; /* while the thread is being adopted, or if that failed: its probes do nothing */
    Ticket ticket;          /* of the innermost team that it serves in */
} Local;

/* What a slow path must put back. */
typedef struct {
    int error, cancel_state;
} Saved;

#pragma GCC visibility push(hidden)

/* process.c */
extern Core *opy_core;
extern unsigned opy_copy;
Core *opy_attach(void);
bool opy_start(void);
Saved opy_save(void);
void opy_restore(Saved saved);
void opy_lock(int *lock);
void opy_unlock(int *lock);
bool opy_setting(const char *name, uint64_t least, uint64_t most, const char *meaning, uint64_t *value);

/* warnings.c */
void opy_remember_standard_error(Core *core);
void opy_warn(const char *code, const char *format, ...) __attribute__((format(printf, 2, 3)));
void opy_store_warnings(void);

/* descriptors.c */
typedef int (*FileUser)(int file, void *data);
int opy_use_file(const char *path, int flags, FileUser use, void *data);

/* memory.c */
void *opy_allocate(size_t size);
void *opy_table_get(const Table *table, uint64_t first, uint64_t second);
bool opy_table_put(Table *table, uint64_t first, uint64_t second, void *value);
uint64_t opy_hash(uint64_t seed, const void *bytes, size_t length);

/* system.c */
ssize_t opy_read_file(const char *path, char *buffer, size_t capacity);
int opy_write_parts(const char *path, const struct iovec *parts, int count, uint64_t offset);
int opy_write_at(const char *path, void *bytes, uint64_t size, uint64_t offset);
void *opy_map_new(const char *path, uint64_t size, uint64_t offset, int *error);
bool opy_process_status(pid_t pid, pid_t *parent, uint64_t *birth);

/* clock.c */
void opy_choose_clock(void);
void opy_start_clock(Header *header);
void opy_calibrate(Header *header);
ClockPair opy_read_both_clocks(void);
uint64_t opy_monotonic_ns(void);
uint64_t opy_thread_cpu_ns(void);
uint64_t opy_ticks_in(uint64_t nanoseconds);

/* folder.c */
void opy_choose_run(void);
void opy_launcher_rank(int32_t *rank, int32_t *ranks);
int opy_create_profile(char *path, size_t capacity, const char *host);

/* store.c: all but the last two want the recording's lock */
bool opy_open_store(void);
void *opy_take_cells(uint32_t count, uint32_t *index);
uint32_t opy_store_text(uint32_t tag, uint64_t id, const char *text, size_t length);
void opy_write_unmapped(void);
void opy_lose(uint32_t what);
void opy_warn_unwritable(int error);

/* filter.c: opy_excluded wants the recording's lock */
void opy_read_filter(void);
bool opy_excluded(uint64_t id, Text descriptor, bool otherwise);
size_t opy_field(Text descriptor, int number, char *buffer, size_t capacity);
enum { FIELD_GROUP, FIELD_CONSTRUCT, FIELD_NAME, FIELD_FUNCTION, FIELD_FILE, FIELD_FLAGS = 7 };

/* regions.c */
Slot *opy_add_slot(Thread *thread, uint64_t id, Text descriptor);
NodeCell *opy_find_node(Thread *thread, Slot *slot, uint32_t parent_path);
NodeCell *opy_node_at(Thread *thread, uint32_t path_cell);
void *opy_thread_cell(Thread *thread, uint32_t *index);

/* threads.c */
/* The default TLS model: initial-exec would put all of a user's library's TLS in the static block, and could fail
 * its dlopen. In an executable the linker turns this into local-exec. */
extern __thread Local opy_local;
Thread *opy_adopt_thread(int member);
Thread *opy_add_courier(void);
bool opy_grow_frames(Thread *thread);
void opy_watch_threads(void);
void opy_unwatch_threads(void);
void opy_forget_thread(void);

/* trace.c */
void opy_configure_trace(void);
void opy_open_trace(void);
void opy_start_tracing(Thread *thread);
void opy_flush(Thread *thread);
void opy_make_room(Thread *thread);
void opy_trace_event(Thread *thread, const opari_py_event *event, uint64_t time);
void opy_write_buffers(void);

/* counters.c */
void opy_configure_metrics(void);
void opy_open_counters(Thread *thread);
void opy_close_counters(Thread *thread);
bool opy_read_counters(Thread *thread);

/* metrics.c */
void opy_add_amount(Thread *thread, uint32_t node, const char *metric, int32_t key, uint64_t amount);
void opy_sample(Thread *thread, const Frame *opened, const Frame *closed);
void opy_settle_all(Thread *thread);

/* offload.c. None of these makes a record for the calling thread. */
Thread *opy_known_thread(void);
Origin opy_origin(Offload *offload);
void opy_credit(Origin origin, const char *metric, int32_t key, uint64_t amount);
void opy_trace_work(opari_py_event event);
bool opy_take_queue(int64_t *queue);
uint64_t opy_scale(uint64_t value, uint64_t numerator, uint64_t denominator);

/* overhead.c */
uint64_t opy_visit_cost(Thread *thread);

/* frames.c */
Frame *opy_find_frame(Thread *thread, uint64_t id, unsigned kinds);
void opy_unwind(Thread *thread, const Frame *kept, uint64_t now);
void opy_close_all(Thread *thread);
void opy_review(Thread *thread, const Frame *closed, uint64_t length);
void opy_note_refusal(Thread *thread);

/* probes.c, tasks.c, teams.c: the probes that take a descriptor, for fortran.c */
void opy_enter(uint64_t id, const char *descriptor, size_t length);
void opy_enter_waiting(uint64_t id, const char *descriptor, size_t length);
void opy_count(uint64_t id, Text descriptor);
void opy_task_begin(uint64_t id, Text descriptor, uintptr_t stack);
void opy_task_resume(uint64_t id, uintptr_t stack);
void opy_iteration_begin(uint64_t id, uintptr_t stack);
bool opy_is_another_tasks(Thread *thread, uint64_t id, uintptr_t stack);
void opy_fork(uint64_t id, Text descriptor, bool is_combined);
void opy_leave_team(Thread *thread);

#pragma GCC visibility pop

HOT uint64_t read_counter(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return 0;
#endif
}

HOT uint64_t read_clock(void)
{
    return LIKELY(opy_core->counter_clock) ? read_counter() : opy_monotonic_ns();
}

#endif
