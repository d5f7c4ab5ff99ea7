/* The files of a run, as docs/run-format.md describes them and opari_py/measurement/layout.py reads them.
 *
 * A profile is a header and an array of cells, mapped into the process and updated in place, so it is never more
 * than one probe behind. A cell is named by its offset in the file over CELL_SIZE; 0 is no cell.
 */
#ifndef OPARI_PY_FORMAT_H
#define OPARI_PY_FORMAT_H

#include <stdint.h>

#define FORMAT_VERSION 2
#define PROFILE_MAGIC "OPARIPYP"
/* Two cache lines, so that threads share none even where the hardware fetches lines in pairs. */
#define CELL_SIZE 128
#define HEADER_CELLS 4

#define FOUR_LETTERS(a, b, c, d) ((uint32_t)(a) | (uint32_t)(b) << 8 | (uint32_t)(c) << 16 | (uint32_t)(d) << 24)

/* A cell's tag is written last: until then the cell is unused. */
enum {
    TAG_REGION = FOUR_LETTERS('R', 'E', 'G', 'N'),
    TAG_METRIC = FOUR_LETTERS('M', 'E', 'T', 'R'),
    TAG_NOTE = FOUR_LETTERS('N', 'O', 'T', 'E'),
    TAG_MORE = FOUR_LETTERS('M', 'O', 'R', 'E'),
    TAG_PATH = FOUR_LETTERS('P', 'A', 'T', 'H'),
    TAG_THREAD = FOUR_LETTERS('T', 'H', 'R', 'D'),
    TAG_TEAM = FOUR_LETTERS('T', 'E', 'A', 'M'),
    TAG_SEAT = FOUR_LETTERS('S', 'E', 'A', 'T'),
    TAG_NODE = FOUR_LETTERS('N', 'O', 'D', 'E'),
    TAG_VALUE = FOUR_LETTERS('V', 'A', 'L', 'U'),
    TAG_TALLY = FOUR_LETTERS('T', 'L', 'L', 'Y'),
    TAG_USAGE = FOUR_LETTERS('U', 'S', 'A', 'G'),
    TAG_FACT = FOUR_LETTERS('F', 'A', 'C', 'T'),
    TAG_LINES = FOUR_LETTERS('L', 'I', 'N', 'E'),
    TAG_CENSUS = FOUR_LETTERS('C', 'E', 'N', 'S'),
    TAG_MODULE = FOUR_LETTERS('B', 'N', 'R', 'Y'),
    TAG_PLACES = FOUR_LETTERS('P', 'L', 'C', 'S'),
    TAG_SAMPLES = FOUR_LETTERS('S', 'M', 'P', 'L'),
    TAG_INTERVALS = FOUR_LETTERS('I', 'V', 'L', 'S'),
    TAG_SNAPSHOT = FOUR_LETTERS('S', 'N', 'A', 'P'),
    TAG_CALLER = FOUR_LETTERS('C', 'A', 'L', 'R'),
    TAG_SHARE = FOUR_LETTERS('S', 'H', 'R', 'E'),
    TAG_BLOCK = FOUR_LETTERS('P', 'A', 'C', 'K'),
    TAG_LOOP_VISIT = FOUR_LETTERS('I', 'T', 'E', 'R'),
    TAG_STEPS = FOUR_LETTERS('S', 'T', 'E', 'P'),
    TAG_HOLDS = FOUR_LETTERS('H', 'O', 'L', 'D'),
    TAG_BUFFER = FOUR_LETTERS('B', 'U', 'F', 'F'),
};

enum { LOST_PROFILE = 1, LOST_TRACE = 2, LOST_VISITS = 4, LOST_METRICS = 8 };

/* One moment on both clocks. */
typedef struct {
    uint64_t ticks, monotonic_ns;
} ClockPair;

typedef struct {
    char magic[8];
    uint32_t version, finished;
    uint64_t size; /* of the file, in bytes */
    uint64_t run;  /* shared by the processes of one run */
    uint64_t boot; /* shared by the processes that read the same clock */
    uint64_t birth; /* with the pid, tells an exec from a new process */
    uint32_t pid, parent_pid;
    int32_t rank, ranks; /* ranks is 0 outside a parallel job */
    uint32_t lost;
    uint32_t chunk_size; /* of a buffer of the trace, in bytes; 0 if there is none */
    uint64_t realtime_ns; /* at `first` */
    ClockPair first, latest;
    uint64_t visit_cost; /* ticks for 1024 empty visits */
    uint64_t loaded_ns;  /* monotonic: when the program was loaded, or forked */
    /* How long measuring has been off. While it is on, twice the ticks; while it is off, 1 and twice the time at which
     * it would have been switched off, had that been in one stretch. */
    uint64_t off_word;
    uint64_t cpu_ns;       /* of the whole process, at a normal end */
    uint64_t count_cost;   /* ticks for 1024 visits that are only counted */
    uint64_t live_threads; /* at a normal end, with and without a record */
    uint64_t interval_ticks; /* of the shortest intervals, which count from `first` */
    char reserved[88];
    char host[64], program[192];
} Header;

/* A region's descriptor or lines, a metric's name, a note or a fact. The text goes on in the TAG_MORE cells that follow. */
typedef struct {
    uint32_t tag, length;
    uint64_t id;
    char text[112];
} TextCell;

/* FOLDED: it lacks some of the regions around it. LEFT_OUT: a folded path lacks this one. */
enum { PATH_FOLDED = 1, PATH_LEFT_OUT = 2 };

typedef struct {
    uint32_t tag, parent, region, flags;
} PathCell;

/* The record of no thread: it holds what a library's helper threads report of devices. */
#define MEMBER_COURIER (-2)
enum { CUT_BY_ERROR = 1, CUT_BY_LIMIT };

typedef struct {
    uint32_t tag;
    int32_t member; /* its number in the main thread's outermost teams; 0 for the main thread; else -1 */
    uint32_t seat;  /* while it is a member of another thread's team */
    uint32_t trace_cut; /* 0, or why its trace stops early */
    uint64_t last;  /* the time up to which the nodes are charged */
    uint64_t account; /* the address of the counter that gets the time since */
    uint64_t outside; /* the counter for time outside any region */
    uint64_t chunks; /* of its trace, the buffer among them */
    uint64_t flush_time;
    uint64_t off_seen; /* the ticks for which measuring had been off, as far as its tallies have them */
} ThreadCell;

/* What the system says of the threads that had one record, added up when each of them or the process ends. */
typedef struct {
    uint32_t tag, thread;
    uint32_t allowed;  /* the fact that lists the cores on which the latest may run */
    int32_t last_core; /* -1 if it is not known */
    uint64_t cpu_ns;
    uint64_t delay_ns; /* ready to run, and without a core */
    uint64_t preemptions;
    uint32_t is_whole;  /* no thread's figures are missing */
    uint32_t was_alive; /* at the process's end */
} UsageCell;

/* The one cache line that passes from a forking thread to its members: a round's fork, and the join of the round
 * before. A round is one execution of a team. A team has two cells, for even and odd rounds. */
typedef struct {
    uint32_t tag, parent_path;
    uint64_t round, joined_round, joined_at;
    uint64_t forked_at; /* 0 if the round is not measured */
    uint32_t caller;
} TeamCell;

/* A thread's place in a team. It has left once `round` has joined: as the cell `team` says, or the seat if the team
 * has gone on without this thread. */
typedef struct {
    uint32_t tag, team;
    uint64_t round, joined_round, joined_at;
} SeatCell;

/* TEAM_UNSEEN: a combined construct whose fork no hook saw, so that it is timed on this thread alone.
 * TASKS_SEEN: a taskloop without probes in its iterations, whose tasks a hook has timed.
 * TEAM_MISTAKEN: beside TEAM_UNSEEN, where the team that a hook saw was another one.
 * OF_LOCK: its waiting is for a lock, a critical section or an ordered one.
 * IN_OWN_CONSTRUCT, IN_OWN_GROUP: its path is folded, and lacks a region of that class which is open on its thread. */
enum {
    NODE_WAIT_UNKNOWN = 1, NODE_CUT_SHORT = 2, NODE_TEAM_UNSEEN = 4, NODE_TASKS_SEEN = 8, NODE_TEAM_MISTAKEN = 16,
    NODE_OF_LOCK = 32, NODE_IN_OWN_CONSTRUCT = 64, NODE_IN_OWN_GROUP = 128,
};

/* One thread's figures for one call path. */
typedef struct {
    uint32_t tag, thread, path;
    uint32_t parent_path; /* under which it was last looked up */
    uint32_t depth, flags; /* depth: how many times it is open now */
    uint64_t visits, opened, inclusive;
    uint64_t own[2]; /* working, waiting */
    uint64_t shortest, longest;
    uint64_t untimed; /* visits that `visits` leaves out, because they were only counted */
    uint64_t startup; /* from a team's fork to this member's beginning */
    uint64_t address; /* of this cell in the process */
    uint32_t cell;
    uint32_t caller;  /* of its latest visit: the id of a TAG_CALLER text, or 0 */
    uint64_t forking; /* the part of its work that a forking thread spent starting the team */
    uint64_t split;   /* the address of what callers.c keeps for it */
} NodeCell;

/* The part of a node's figures that came from one caller. That of the node's own `caller` means nothing: it has what
 * the others leave. */
typedef struct {
    uint32_t tag, node, caller;
    uint64_t visits, inclusive, own[2];
    uint64_t successor; /* the address of the share that came next */
} ShareCell;

/* A metric's figures for one node and one key (a peer, a device). */
typedef struct {
    uint32_t tag, node, metric;
    int32_t key;
    uint64_t count, sum, largest;
    uint64_t opened; /* a sampled metric's reading when the node was opened */
} ValueCell;

typedef enum {
    /* ticks: the part of the path's own work, or waiting, for which measuring was off. */
    TALLY_OFF_IN_WORK,
    TALLY_OFF_IN_WAIT,
    /* A filtered region lies in the path's work or waiting. A CALL is one to MPI or to a device. */
    TALLY_FILTERED_IN_WORK,
    TALLY_FILTERED_IN_WAIT,
    TALLY_FILTERED_CALL,
    /* ticks: the part of the path's own work; amount: with the regions inside; detail: the other members' time. */
    TALLY_FILTERED_TEAM,
    TALLY_UNPROBED_TEAM,
    TALLY_UNPROBED_BARRIER,
    TALLY_UNSEEN_TASKLOOP,
    /* count: calls that made a task or fetched a chunk; amount: how many were timed; ticks: what those took;
     * largest: about how many more calls there were, among throttled tasks. */
    TALLY_TASKS,
    TALLY_CHUNKS,
    /* count: starts of a loop; amount, largest: their iterations; detail: the latest chunk size << 8 | omp_sched_t. */
    TALLY_LOOPS,
    /* ticks, amount: stretches of throttled visits that came in quick succession, and those visits; largest: when the
     * latest stretch ended. */
    TALLY_RAPID_VISITS,
    /* count: the iterations of a taskloop that were timed; its tasks, if a hook timed those. */
    TALLY_ITERATIONS,
    /* ticks: the part of the path's waiting that was for a task's dependences, or for a taskloop's end. */
    TALLY_TASK_WAITS,
    TALLY_KINDS,
} TallyKind;

/* The path is 0 outside any region. */
typedef struct {
    uint32_t tag, thread, path, kind;
    uint64_t count, ticks, amount, largest, detail;
} TallyCell;

/* One thread's part in one visit of a loop. It is stored as a text is, and its bins follow. */
typedef struct {
    uint32_t thread, path, member, size;
    uint64_t number, weight; /* the visit's number, and how many visits it stands for */
    uint64_t forked_at;      /* of its team */
    uint32_t is_by_chunk; /* a bin's key rises with the place of its chunk in the loop, and is not the time of its start */
    uint32_t is_probed;   /* else a bin holds whole chunks, and its size is how far they moved the loop's counter */
} LoopVisit;

typedef struct {
    uint64_t ticks, key, size;
} LoopBin;

/* The value of the first four and the last two is the innermost call path, and above that the one that an exit has
 * left. CREATE and RUN have a task's token, and those from READS to UNLOCK an address. What lies between CREATE and
 * CREATED describes that task. */
#define STEP_PATH_BITS 28
typedef enum {
    STEP_OPEN, STEP_ENTER, STEP_EXIT, STEP_SWITCH, STEP_CREATE, STEP_CREATED, STEP_RUN, STEP_RETURN, STEP_TRAITS,
    STEP_READS, STEP_WRITES, STEP_EXCLUDES, STEP_LOCK, STEP_UNLOCK,
    /* Of a taskloop: its iterations, and then what a clause asks for. */
    STEP_TRIPS, STEP_GRAINSIZE, STEP_NUM_TASKS,
    /* In place of ENTER and EXIT, for an iteration or a task of a taskloop. */
    STEP_PIECE, STEP_PIECE_END,
} StepKind;
/* GOES_ON is said by an untied task that is about to return, and will be run again. */
enum { TASK_UNLABELLED = 1, TASK_UNDEFERRED = 2, TASK_FINAL = 4, TASK_GOES_ON = 8 };

typedef struct {
    uint64_t time;
    uint64_t word; /* value << 8 | kind << 1 | whether the innermost region waits */
} LoggedStep;

#define STEPS_IN_CELL 7
typedef struct {
    uint32_t tag, thread, count;
    uint32_t is_cut; /* the log ends here, although the thread went on */
    LoggedStep steps[STEPS_IN_CELL];
} StepsCell;

/* How often and how long a thread held a lock that it took on one call path. Beyond the first holds, an estimate. */
typedef struct {
    uint32_t tag, thread, path, unused;
    uint64_t lock, count, ticks;
} HoldsCell;

/* A place's number is its cell's times eight, plus its position there. 0 is no place. */
#define PLACES_IN_CELL 7
#define CALLERS_UNKNOWN 1
typedef struct {
    uint32_t caller; /* a place; 0 if none was looked for or there is none; or CALLERS_UNKNOWN */
    uint32_t module;
    uint64_t offset;
} StoredPlace;

typedef struct {
    uint32_t tag, count;
    StoredPlace places[PLACES_IN_CELL];
} PlacesCell;

/* The amount is CPU nanoseconds for the first three, and else a count. IDLE is a team's member between teams. */
typedef enum { SAMPLE_WORK, SAMPLE_WAIT, SAMPLE_IDLE, SAMPLE_FAULTS, SAMPLE_LOST } SampleState;

/* The last two are its share of what other threads waited meanwhile: for a lock, and for anything else. */
#define SUMS_IN_CELL 3
typedef struct {
    uint32_t thread, path, place, state;
    uint64_t amount, barrier_ns, lock_ns;
} SampleSum;

typedef struct {
    uint32_t tag, count;
    SampleSum sums[SUMS_IN_CELL];
} SamplesCell;

/* One sample with the general registers of x86-64, in perf's order. It is stored as a text is, with the id 0. */
#define SNAPSHOT_REGISTERS 16
typedef struct {
    uint32_t thread, path, place, unused;
    uint64_t monotonic_ns, registers[SNAPSHOT_REGISTERS];
} Snapshot;

/* A region's figures over time, summed over the threads, in cells that follow one another. Region 0 is the main
 * thread's time outside any. An interval is 2 to the `level` of the shortest. */
#define INTERVALS 48
#define INTERVALS_IN_CELL 4
typedef struct {
    uint64_t work, wait, visits;
} IntervalSums;

typedef struct {
    uint32_t tag, region, level, first;
    IntervalSums sums[INTERVALS_IN_CELL];
    char unused[16];
} IntervalsCell;

/* Each thread has a chunk of the trace file mapped as its buffer. When that is full, the thread packs it into a block
 * at the end of the file. */
typedef enum {
    EVENT_ENTER = 1, /* subject: the call path that is innermost from now on, as for the next three; detail: an MPI call's caller */
    EVENT_EXIT,
    EVENT_WAIT,
    EVENT_WORK,
    EVENT_COUNT, /* subject: the call path */
    EVENT_TEAM,  /* subject: the member's number; detail: the team's size; peer: the team; token: its round */
    EVENT_FLUSH, /* token: how long */
    EVENT_PAYLOAD = 255,
} EventKind;

/* WAITING is the state after the event. The rest describes the frame that is entered or left. */
enum { EVENT_WAITING = 1, EVENT_VISIT = 2, EVENT_OUTERMOST = 4, EVENT_ROLE_SHIFT = 3 };

/* Up to four payloads follow an event, in `time` and `subject`: token and peer, size and tag, begin, end. */
typedef struct {
    uint64_t time;
    uint32_t subject;
    uint8_t kind, flags;
    uint16_t detail;
} Event;

typedef struct {
    uint32_t tag, thread, sequence, count;
    Event events[];
} Chunk;

#define BLOCK_ALIGNMENT 8
typedef struct {
    uint32_t tag, thread, sequence, count;
    uint32_t size, checksum; /* of the bytes; of the records */
    uint8_t bytes[];
} Block;

/* A node's file: this header, the path of the node's own folder, and from NODE_FIRST_MEMBER on its processes' files. */
#define NODE_MAGIC "OPARIPYN"
#define NODE_FIRST_MEMBER 4096
typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t is_awaited; /* more lies on the node */
    uint64_t end;        /* of the members that are whole */
} NodeHeader;

typedef struct {
    uint64_t size; /* of the bytes that follow */
    char name[248];
} NodeMember;

_Static_assert(sizeof(Header) == HEADER_CELLS * CELL_SIZE, "the header is a whole number of cells");
_Static_assert(sizeof(TextCell) == CELL_SIZE && sizeof(NodeCell) <= CELL_SIZE && sizeof(SamplesCell) <= CELL_SIZE,
               "a cell holds any record");

#endif
