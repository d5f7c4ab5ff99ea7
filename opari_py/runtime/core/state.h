/* The runtime's state.
 *
 * A process may hold many copies of this code, and any may be unloaded. So all state lives in memory of its own,
 * found through process.c, and none of it points to code or to a literal.
 */
#pragma once

#include "../include/opari_py_prelude.h"
#include "format.h"

#include <signal.h>

/* Copies share state only if this matches. Raise it with any change to the structures here. */
#define STATE_VERSION "28"

#define MOST_METRICS 8
/* The stack pointer at the call of the function that this is in, or is inlined in. */
#define CALLERS_STACK ((uintptr_t)__builtin_dwarf_cfa())
#define STACK_DEPTH ((uintptr_t)__builtin_frame_address(0))

/* A descriptor as a probe passes it: Fortran's has a length and no NUL. */
typedef struct {
    const char *start;
    size_t length;
} Text;
#define UNTIL_NUL SIZE_MAX
#define C_TEXT(string) ((Text){(string), UNTIL_NUL})
#define NO_TEXT ((Text){NULL, 0})

/* What a region leaves unseen if it is filtered: waiting in a team, work inside a wait, or a call that may block. */
typedef enum { HIDES_NOTHING, HIDES_WAITING, HIDES_WORK, HIDES_CALL } Hiding;
/* Whether a taskloop has probes in its iterations. */
typedef enum { TASKLOOP_NONE, TASKLOOP_PROBED, TASKLOOP_BARE } Taskloop;

/* Whose caller a region has. An orphaned construct stands in another function than its team. */
typedef struct {
    enum { CALLER_NONE, CALLER_INHERITED, CALLER_OWN_IF_ORPHANED, CALLER_OF_TEAM, CALLER_OF_MPI } kind;
    bool takes_label;
    uint64_t function; /* a hash of its name */
} CallerRule;

typedef struct {
    uint32_t cell;
    bool excluded, untied, may_throttle, opens_team, polls, is_lock, is_task;
    bool has_iteration_probe;
    bool has_lines; /* a mirror has told those that its descriptor lacks */
    Hiding hides;
    Taskloop taskloop;
    opari_py_offload offload;
    const char *range_name;
    CallerRule callers;
    uint64_t construct_bit, group_bit; /* its classes */
    uint64_t path_count;               /* under the recording's lock */
} Region;

typedef struct Path {
    struct Path *parent;
    const Region *region;
    uint32_t cell;
    PathCell *stored;
    uint64_t left_out; /* the classes of the regions that folding has taken off it */
} Path;

/* CALLED is timed, and each visit's caller is looked for. TINY_TASK is only counted where it runs in another task. */
typedef enum { SLOT_TIMED, SLOT_COUNTED, SLOT_EXCLUDED, SLOT_CALLED, SLOT_TINY_TASK } SlotMode;

/* What one thread knows of one region. */
typedef struct {
    uint64_t id;
    NodeCell *node; /* where the region is open, or else where it was last */
    const Region *region;
    SlotMode mode;
    union {
        unsigned until_trial; /* while it is only counted: visits until one is timed, to see if it is still short */
        uint32_t marked_path; /* if it is excluded: the latest path whose tally says so */
    };
} Slot;
#define NO_PATH (UINT32_MAX - 1)
#define EVERY_PATH UINT32_MAX

/* The first three are those of opari_py_frame_kind. */
typedef enum { FRAME_PLAIN, FRAME_TASK, FRAME_ITERATION, FRAME_FORKER, FRAME_MEMBER, FRAME_ROOT } FrameKind;

typedef struct {
    uint64_t id;
    NodeCell *node;
    uint64_t start;
    uintptr_t stack; /* of an untied task, a wait in one, or an iteration: how deep its code runs */
    uintptr_t caller; /* the stack pointer of the code that opened it, if a jump may leave it; else 0 */
    uint32_t path;
    uint32_t counted_tasks; /* that are running directly inside it, and have no frame */
    uint8_t kind;
    bool waiting;
    bool whole;     /* a visit from its beginning, so its length says something */
    bool on_trial;
    bool outermost; /* of its region's frames */
    bool has_range;
} Frame;

/* A stretch of a thread's work in which something without probes runs. Without a `counter` it is none. */
typedef struct {
    const uint64_t *counter;
    uint64_t before, start;
    uint32_t path;
} Gap;

typedef struct opari_py_team Team;

typedef struct Seat {
    struct Seat *next;
    SeatCell *cell;
    uint32_t index;
    Team *team;
    const TeamCell *team_cell; /* where the join of its round will be */
} Seat;

typedef struct Followed Followed;

typedef struct Thread {
    Frame *top;
    Slot *slots;
    size_t slot_mask;
    ThreadCell *cell;
    uint64_t interval_end;
    Seat *seat; /* while it is a member of another thread's team */
    Frame *frames, *last_frame;
    uint64_t passed_over; /* a region that is known not to be open */
    bool busy;     /* inside a probe: a signal handler's probes must keep out */
    bool takes_long_way; /* through every probe, for one of the next five reasons */
    bool notes_steps;
    bool reads_counters;
    bool marks_ranges;
    bool has_untied; /* it has run a task that may change thread */
    struct Sampler *sampler;
    Chunk *buffer; /* null unless it is traced */
    uint32_t flush_from, capacity; /* counts of events */

    uint32_t index, refusals, reviews;
    uint64_t inner_tasks, inner_tasks_at_trial; /* those that might be throttled, and began directly in another */
    uint64_t refused_at;
    size_t slot_count;
    opari_py_table nodes, sites, seats, values, metrics, addresses, tallies, fibers;
    TallyCell *recent_tallies[TALLY_KINDS];
    Followed *followed;
    int intervals_lock;
    struct {
        opari_py_table sites, shares, labels;
        const char *label; /* of the kernel that Kokkos is running */
        struct CallSite *latest; /* where the last walk ended */
        struct Shortcut *way;    /* the latest that it took */
    } callers;
    UsageCell *usage;
    UsageCell earlier_usage; /* of the threads that had this record before */
    pid_t system_id;         /* 0 while no thread has it */
    uint64_t adopted_ns;
    struct Fiber *fiber_below; /* the latest that has switched to another, and whose regions are still open */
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
    void *packing_room;
    struct LoopRecorder *loop, *chunks;
    bool records_chunks;
    uint64_t chunks_start; /* of the latest visit of a loop that has fetched a chunk */
    uint64_t loop_start;   /* of the latest visit of a loop that has reached a probe in an iteration */
    uint64_t latest_chunk; /* its place in the loop, while a library hands out chunks; else 0 */
    opari_py_table lone_visits, holds;
    struct {
        bool is_open;
        size_t team_depth;
        StepsCell *cell;
        uint64_t count, entries, began;
    } log;
    struct {
        const void *lock; /* the one that is being timed */
        uint64_t start, count;
        uint32_t path;
    } hold;
    void *scratch;    /* for a describer, whose texts are too long for a thread's stack */
    unsigned holders; /* copies of the runtime that point here */
    struct Thread *next, *next_idle;
} Thread;

typedef struct Extent {
    struct Extent *next;
    char *start;
    uint64_t offset, size;
} Extent;

/* A mapped part of the profile or the trace. `path` is the recording's own array. */
typedef struct Mapping {
    struct Mapping *next;
    const char *path;
    uint64_t size, offset;
    void *start;
} Mapping;

/* node.c. `folder` is empty if the process's files lie in the run folder. */
typedef struct {
    char folder[PATH_MAX], node_file[PATH_MAX];
    void *hold; /* the mapping that keeps the profile locked */
} NodePlace;

typedef struct Warning Warning;

typedef struct {
    unsigned owner; /* 1 + the number of the copy in whose code it runs; 0 for none */
    int is_stopping;
    bool is_running;
    pthread_t thread;
    uint64_t cpu_ns;
    unsigned sources; /* those that the profile has named */
} Collector;

typedef struct CodePoint CodePoint;
typedef struct {
    opari_py_table modules, places, sums, snapshot_counts;
    uint32_t snapshots;
    PlacesCell *places_cell;
    uint32_t places_index;
    SamplesCell *sums_cell;
    CodePoint *code_points;
} SampleStore;

/* What a forked child does not inherit. */
typedef struct {
    pid_t pid;
    uint64_t loaded_ns;
    bool started, warned;
    int lock, adapters_lock;
    sigset_t holders_mask; /* the signals that the holder of `lock` had blocked */
    Header *header;
    char file[PATH_MAX]; /* empty if it could not be made */
    NodePlace place;
    Mapping *mappings; /* if it has a place on the node */
    char *free_cells;
    uint64_t used, size;
    Extent *unmapped; /* parts of the profile that only memory holds */
    opari_py_table regions, paths, paths_by_cell, sites, metrics, core_sets, fibers, series;
    opari_py_table folded_paths, classes;
    uint64_t earned_paths; /* what its regions add to the paths that it may keep */
    struct {
        opari_py_table modules, numbers;
    } callers;
    bool knows_library;
    Thread *threads, *idle_threads;
    char trace_file[PATH_MAX];
    uint64_t trace_size, packed_size;
    Extent *unmapped_buffers;
    Thread *courier; /* records on behalf of threads that have no record */
    int courier_lock;
    Warning *unsaid; /* those that found no standard error */
    struct Sampler *samplers;
    Collector collector;
    SampleStore sample_store;
} Recording;

typedef struct Rule Rule;
typedef struct CensusPart CensusPart;

/* census.c. Under the recording's lock. */
typedef struct {
    CensusPart *parts;
    opari_py_table known;    /* the parts, by hash and length */
    uint64_t modules_loaded; /* the loader's count at the last look, plus one */
    bool has_skipped;
} Census;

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
    bool log_is_full, wants_long_log; /* of the steps of tasks */
    uint64_t off_word; /* as in the header */
    _Alignas(CELL_SIZE) int copies;
    uint64_t logged_cells, chunk_bytes;
    pthread_key_t thread_key;
    bool configured;
    uint64_t run, requested_folder;
    bool run_is_unsettled; /* other ranks of the job may have another token */
    char folder[PATH_MAX];
    Rule *rules;
    uint64_t throttle_ns, ticks_per_ms, spare_paths;
    uint32_t chunk_size;
    uint64_t trace_limit; /* in bytes; 0 for none */
    Sampled sampled[MOST_METRICS];
    unsigned sampled_count;
    uint64_t sample_period_ns; /* 0 without sampling */
    bool keeps_registers;
    uintptr_t timer_handler;   /* only ever compared */
    unsigned generation, loads; /* count forks, and copies that were ever loaded */
    opari_py_table shared;      /* adapters' blocks, by name and size */
    opari_py_table lines;       /* from opari_py_place, by id; under the recording's lock */
    Census census;
    bool has_thread_hooks;      /* some copy has had them */
    pthread_mutex_t hooks_lock;
    int arena_lock;
    char *arena;
    size_t arena_left;
    struct {
        uint64_t device, inode; /* both 0 if there was none */
        char path[PATH_MAX];    /* empty for a pipe or a socket */
    } standard_error;
    char scratch[PATH_MAX]; /* under the recording's lock: a probe may run on a small stack */
    char zeros[65536];
    char *copying; /* node.c's buffer */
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
    int unprobed_size;      /* of the latest team without probes that it served in */
    unsigned unseen_makings; /* calls for undeferred tasks that the hook is still to let pass */
    uintptr_t stack_end;    /* no frame lies above it; 0 until a caller is looked for */
} Local;
