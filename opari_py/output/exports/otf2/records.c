/* Writes one location's records through the OTF2 library, whose functions records.py hands over. */
#include "../../../runtime/core/format.h"
#include "../../../runtime/include/opari_py_adapter.h"

#include <stdbool.h>
#include <stdlib.h>

#define NONE UINT32_MAX
#define NO_MEMORY (-1)
#define PARADIGM_OPENMP 3
enum { ROLE_TASK = 1, ROLE_FORKER = 3 };
enum { TAKES = 1, FREES };

typedef uint32_t u32;
typedef uint64_t u64;
#define WRITER(...) (void *writer, void *attributes, u64 ns, ##__VA_ARGS__)
typedef int (*OfNumber) WRITER(u32);
typedef int (*OfTask) WRITER(u32 team, u32 thread, u32 number);
typedef int (*OfLock) WRITER(uint8_t paradigm, u32 lock, u32 order);
typedef int (*OfMessage) WRITER(u32 peer, u32 communicator, u32 tag, u64 size);
typedef int (*OfRequestedMessage) WRITER(u32 peer, u32 communicator, u32 tag, u64 size, u64 request);
typedef int (*OfToken) WRITER(u64);
typedef int (*OfTransfer) WRITER(u32 window, u32 peer, u64 size, u64 number);

typedef struct {
    OfNumber enter, leave, team_begin, team_end;
    int (*fork) WRITER(uint8_t paradigm, u32 threads);
    int (*join) WRITER(uint8_t paradigm);
    OfTask task_create, task_switch, task_complete;
    OfLock acquire, release;
    OfMessage send, receive;
    OfRequestedMessage send_start, receive_complete;
    OfToken send_complete, receive_start, cancelled, flush;
    int (*collective_begin) WRITER();
    int (*collective_end) WRITER(uint8_t operation, u32 communicator, u32 root, u64 sent, u64 received);
    OfTransfer put, get;
} Library;

/* An event with OTF2's numbers. For a team: its communicator as the subject, its size, and this thread as the peer. */
typedef struct {
    u64 ns, size, token;
    int32_t path;
    u32 subject, peer, tag, lock, order;
    uint8_t kind, role, waiting, turn;
} Step;

/* The regions that may stand for a call path. Inside a combined construct lies `shared_work`. */
typedef struct {
    u32 plain, team, shared_work, barrier, block;
} Regions;

/* Number 0 is the implicit task. */
typedef struct {
    u32 team, thread, number;
} Task;

/* Innermost of all lies `part`, a barrier or a block. */
typedef struct {
    const Regions *regions;
    u32 region, shared_work, part, team;
    Task outer_task;
    bool is_task;
} Open;

typedef struct {
    const Library *library;
    void *writer;
    const Regions *regions;
    u32 program;
    u64 start_ns, ns, serial;
    bool switches_to_implicit_task, has_begun;
    Task task;
    Step entry; /* held back until the next event says what it enters */
    Open *stack;
    size_t depth, room;
    int status; /* of the first call that failed */
} Location;

#define PUT(function, ...)                                                                                             \
    (at->status = at->status ? at->status : at->library->function(at->writer, NULL, at->ns, ##__VA_ARGS__))
#define PUT_TASK(function, task) PUT(function, (task).team, (task).thread, (task).number)

static void change_part(Location *at, u32 part)
{
    Open *open = &at->stack[at->depth - 1];
    if (open->part != NONE)
        PUT(leave, open->part);
    open->part = part;
    if (part != NONE)
        PUT(enter, part);
}

static Open *push(Location *at)
{
    if (at->depth == at->room) {
        Open *larger = realloc(at->stack, (at->room = 2 * at->room + 16) * sizeof *larger);
        if (!larger) {
            at->status = NO_MEMORY;
            return NULL;
        }
        at->stack = larger;
    }
    return &at->stack[at->depth++];
}

static void enter(Location *at, const Step *entry, const Step *following)
{
    const Regions *regions = &at->regions[entry->path];
    Open *open = push(at);
    if (!open)
        return;
    *open = (Open){regions, regions->plain, NONE, NONE, NONE, at->task, false};
    if (following->kind == EVENT_TEAM) {
        open->region = regions->team;
        open->shared_work = regions->shared_work;
        open->team = following->subject;
        at->task = (Task){open->team, following->peer, 0};
        if (entry->role == ROLE_FORKER)
            PUT(fork, PARADIGM_OPENMP, (u32)following->size);
        PUT(team_begin, open->team);
    } else if (entry->role == ROLE_TASK && at->task.team != NONE) {
        /* No probe stands where a task is created, so it is introduced where it starts. */
        open->is_task = true;
        at->task.number = (u32)++at->serial;
        PUT_TASK(task_create, at->task);
        PUT_TASK(task_switch, at->task);
    }
    PUT(enter, open->region);
    if (open->shared_work != NONE)
        PUT(enter, open->shared_work);
    if (entry->waiting && following->kind != EVENT_WORK)
        change_part(at, regions->barrier);
}

static void leave(Location *at, const Step *step)
{
    change_part(at, NONE);
    const Open *open = &at->stack[--at->depth];
    if (open->shared_work != NONE)
        PUT(leave, open->shared_work);
    PUT(leave, open->region);
    if (open->is_task) {
        PUT_TASK(task_complete, at->task);
        if (at->switches_to_implicit_task || open->outer_task.number)
            PUT_TASK(task_switch, open->outer_task);
    }
    if (open->team != NONE) {
        PUT(team_end, open->team);
        if (step->role == ROLE_FORKER)
            PUT(join, PARADIGM_OPENMP);
    }
    at->task = open->outer_task;
}

/* A critical section's lock is taken and freed outside its block. */
static void take_turn(Location *at, const Step *step)
{
    if (step->kind == EVENT_EXIT && at->depth)
        change_part(at, NONE);
    if (step->turn == TAKES)
        PUT(acquire, PARADIGM_OPENMP, step->lock, step->order);
    else
        PUT(release, PARADIGM_OPENMP, step->lock, step->order);
}

static void record_step(Location *at, const Step *step)
{
    switch (step->kind) {
    case EVENT_ENTER:
        at->entry = *step;
        break;
    case EVENT_EXIT:
        if (at->depth)
            leave(at, step);
        break;
    case EVENT_WAIT:
    case EVENT_WORK:
        if (at->depth) {
            const Regions *regions = at->stack[at->depth - 1].regions;
            change_part(at, step->waiting ? regions->barrier : regions->block);
        }
        break;
    case EVENT_COUNT:
        PUT(enter, at->regions[step->path].plain);
        PUT(leave, at->regions[step->path].plain);
        break;
    case EVENT_FLUSH:
        PUT(flush, step->token);
        break;
    case OPARI_PY_SEND:
        PUT(send, step->peer, step->subject, step->tag, step->size);
        break;
    case OPARI_PY_RECEIVE:
        PUT(receive, step->peer, step->subject, step->tag, step->size);
        break;
    case OPARI_PY_SEND_START:
        PUT(send_start, step->peer, step->subject, step->tag, step->size, step->token);
        break;
    case OPARI_PY_RECEIVE_COMPLETE:
        PUT(receive_complete, step->peer, step->subject, step->tag, step->size, step->token);
        break;
    case OPARI_PY_SEND_COMPLETE:
        PUT(send_complete, step->token);
        break;
    case OPARI_PY_RECEIVE_START:
        PUT(receive_start, step->token);
        break;
    case OPARI_PY_REQUEST_CANCELLED:
        PUT(cancelled, step->token);
        break;
    case OPARI_PY_COLLECTIVE_BEGIN:
        PUT(collective_begin);
        break;
    case OPARI_PY_COLLECTIVE_END:
        PUT(collective_end, (uint8_t)step->tag, step->subject, step->peer, step->size, step->token);
        break;
    case OPARI_PY_PUT:
        PUT(put, step->subject, step->peer, step->size, ++at->serial);
        break;
    case OPARI_PY_GET:
        PUT(get, step->subject, step->peer, step->size, ++at->serial);
        break;
    }
}

static void begin_program(Location *at, u64 first_ns)
{
    at->has_begun = true;
    if (at->program != NONE) {
        at->ns = first_ns < at->start_ns ? first_ns : at->start_ns;
        PUT(enter, at->program);
    }
}

/* Tasks and transfers are numbered from above `serial`. Null if there is no memory. */
Location *otf2_start(const Library *library, void *writer, const Regions *regions, u32 program, u64 start_ns, u32 serial,
                     bool switches_to_implicit_task)
{
    Location *at = malloc(sizeof *at);
    if (at)
        *at = (Location){.library = library, .writer = writer, .regions = regions, .program = program,
                         .start_ns = start_ns, .serial = serial, .task = {.team = NONE},
                         .switches_to_implicit_task = switches_to_implicit_task};
    return at;
}

void otf2_record(Location *at, const Step *steps, size_t count)
{
    if (count && !at->has_begun)
        begin_program(at, steps->ns);
    for (const Step *step = steps; step < steps + count && !at->status; step++) {
        if (step->kind > OPARI_PY_LAUNCH)
            continue;
        if (at->entry.kind)
            enter(at, &at->entry, step);
        at->entry.kind = 0;
        at->ns = step->ns > at->ns ? step->ns : at->ns;
        if (step->turn)
            take_turn(at, step);
        record_step(at, step);
    }
}

/* Returns 0, an error of OTF2's, or NO_MEMORY. */
int otf2_finish(Location *at, u64 end_ns, u64 *last_ns)
{
    if (!at->has_begun)
        begin_program(at, at->start_ns);
    if (at->program != NONE) {
        at->ns = end_ns > at->ns ? end_ns : at->ns;
        PUT(leave, at->program);
    }
    int status = at->status;
    *last_ns = at->ns;
    free(at->stack);
    free(at);
    return status;
}
