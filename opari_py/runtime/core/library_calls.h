/* What the hooks for loops and tasks do on either side of the library's call, whichever library it is. */
#pragma once

#include "state.h"

/* The numbers of omp_sched_t. */
typedef enum { SCHEDULE_RUNTIME, SCHEDULE_STATIC, SCHEDULE_DYNAMIC, SCHEDULE_GUIDED, SCHEDULE_AUTO } Schedule;

/* The iterations from `start` up to, but without, `end`. They are unsigned if `is_up` is given. */
HIDDEN uint64_t opy_unsigned_trips(bool is_up, uint64_t start, uint64_t end, uint64_t step);
HIDDEN uint64_t opy_trips(int64_t start, int64_t end, int64_t step);
/* Of the loop that is the innermost region. `chunk` is 0 if none is given. */
HIDDEN void opy_note_loop(uint64_t trips, Schedule schedule, uint64_t chunk);

/* A call that is too frequent to time each time. Without a `tally` this one is only counted. */
typedef struct {
    TallyCell *tally;
    uint64_t start;
    size_t depth;
    uint64_t inner_tasks; /* the thread's: if it grows without a frame, a counted task has run in the call */
} TimedCall;
HIDDEN TimedCall opy_begin_call(TallyKind kind);
HIDDEN void opy_end_call(TimedCall call);
/* For a task that is not to be deferred. Among throttled tasks, this lets the next such calls pass unseen. */
HIDDEN TimedCall opy_begin_undeferred(void);

#define COUNT_AND_SAMPLE(kind, statement)                                                                              \
    do {                                                                                                               \
        TimedCall call = opy_begin_call(kind);                                                                         \
        statement;                                                                                                     \
        if (UNLIKELY(call.tally))                                                                                      \
            opy_end_call(call);                                                                                        \
    } while (0)

/* Has the innermost region wait, whatever it is. The `id` is 0 if it was waiting already. */
typedef opari_py_task_wait Wait;
#define NO_WAIT ((Wait){0, 0})
HIDDEN Wait opy_begin_waiting(void);
HIDDEN void opy_end_waiting(Wait wait, bool is_for_tasks);

/* A taskloop without probes in its iterations is timed task by task. A task's data is the compiler's, so the region
 * is told by the function: each loop's body gets a stand-in of its own, which knows its row of this table. */
#define STAND_INS 64
typedef struct {
    void (*body)(void);
    uint64_t id;
} StandIn;
HIDDEN extern StandIn opy_stand_ins[STAND_INS];
#define EIGHT_STAND_INS(make, n) make(n##0) make(n##1) make(n##2) make(n##3) make(n##4) make(n##5) make(n##6) make(n##7)
/* The rows' numbers are octal literals. */
#define EACH_STAND_IN(make)                                                                                            \
    EIGHT_STAND_INS(make, 00) EIGHT_STAND_INS(make, 01) EIGHT_STAND_INS(make, 02) EIGHT_STAND_INS(make, 03)            \
    EIGHT_STAND_INS(make, 04) EIGHT_STAND_INS(make, 05) EIGHT_STAND_INS(make, 06) EIGHT_STAND_INS(make, 07)

/* Whether the innermost region is such a taskloop, or a team that is combined with one. */
HIDDEN bool opy_is_in_bare_taskloop(void);
/* The row for the taskloop that the calling thread is starting; -1 if it needs none or can have none. */
HIDDEN int opy_stand_in_for(void (*body)(void));
