/* The part of the OpenMP tool interface that is used here, with the specification's values and layouts.
 *
 * It stands in for omp-tools.h, which GCC lacks, so that one build of the runtime serves every compiler.
 */
#ifndef OPARI_PY_OMPT_INTERFACE_H
#define OPARI_PY_OMPT_INTERFACE_H

#include <stddef.h>
#include <stdint.h>

/* The specification fixes the callbacks' parameters, and most callbacks need only a few. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* clang-format off */
enum {
    CALLBACK_THREAD_END = 2, CALLBACK_PARALLEL_BEGIN = 3, CALLBACK_PARALLEL_END = 4, CALLBACK_TASK_CREATE = 5,
    CALLBACK_TASK_SCHEDULE = 6, CALLBACK_IMPLICIT_TASK = 7, CALLBACK_TARGET = 8, CALLBACK_TARGET_DATA_OP = 9,
    CALLBACK_TARGET_SUBMIT = 10, CALLBACK_DEVICE_INITIALIZE = 12, CALLBACK_DEVICE_FINALIZE = 13,
    CALLBACK_SYNC_REGION_WAIT = 16, CALLBACK_MUTEX_RELEASED = 17, CALLBACK_WORK = 20, CALLBACK_MASKED = 21,
    CALLBACK_SYNC_REGION = 23, CALLBACK_LOCK_INIT = 24, CALLBACK_LOCK_DESTROY = 25, CALLBACK_MUTEX_ACQUIRE = 26,
    CALLBACK_MUTEX_ACQUIRED = 27, CALLBACK_NEST_LOCK = 28, CALLBACK_FLUSH = 29, CALLBACK_TARGET_EMI = 33,
    CALLBACK_TARGET_DATA_OP_EMI = 34, CALLBACK_TARGET_SUBMIT_EMI = 35,
};
enum { SET_SOMETIMES = 3, SET_SOMETIMES_PAIRED = 4, SET_ALWAYS = 5 };
enum { SCOPE_BEGIN = 1, SCOPE_END = 2, SCOPE_BEGINEND = 3 };
enum { TARGET = 1, TARGET_ENTER_DATA = 2, TARGET_EXIT_DATA = 3, TARGET_UPDATE = 4, TARGET_NOWAIT_BIT = 8 };
enum {
    TARGET_DATA_ALLOC = 1, TARGET_DATA_TRANSFER_TO_DEVICE = 2, TARGET_DATA_TRANSFER_FROM_DEVICE = 3,
    TARGET_DATA_DELETE = 4, TARGET_DATA_TRANSFER = 7, TARGET_DATA_ASYNC_BIT = 16,
};
enum { TASK_EXPLICIT = 0x4, TASK_TARGET = 0x8, TASK_TASKWAIT = 0x10 };
enum { TASK_COMPLETE = 1, TASK_YIELD = 2, TASK_CANCEL = 3, TASK_DETACH = 4, TASK_SWITCH = 7, TASKWAIT_COMPLETE = 8 };
enum { TASK_INFO_AVAILABLE = 2 };
enum { PARALLEL_LEAGUE = 0x40000000 };
enum {
    WORK_LOOP = 1, WORK_SECTIONS = 2, WORK_SINGLE_EXECUTOR = 3, WORK_SINGLE_OTHER = 4, WORK_WORKSHARE = 5,
    WORK_DISTRIBUTE = 6, WORK_TASKLOOP = 7, WORK_SCOPE = 8,
};
enum {
    SYNC_REGION_BARRIER = 1, SYNC_REGION_BARRIER_IMPLICIT = 2, SYNC_REGION_BARRIER_EXPLICIT = 3,
    SYNC_REGION_BARRIER_IMPLEMENTATION = 4, SYNC_REGION_TASKWAIT = 5, SYNC_REGION_TASKGROUP = 6,
    SYNC_REGION_BARRIER_IMPLICIT_WORKSHARE = 8, SYNC_REGION_BARRIER_IMPLICIT_PARALLEL = 9,
};
enum {
    MUTEX_LOCK = 1, MUTEX_TEST_LOCK = 2, MUTEX_NEST_LOCK = 3, MUTEX_TEST_NEST_LOCK = 4, MUTEX_CRITICAL = 5,
    MUTEX_ATOMIC = 6, MUTEX_ORDERED = 7,
};
enum { RECORD_OMPT = 1 };
/* clang-format on */

typedef union {
    uint64_t value;
    void *pointer;
} ToolData;

typedef void (*Routine)(void);
typedef Routine (*Lookup)(const char *name);
typedef int (*SetCallback)(int event, Routine callback);

typedef struct {
    int (*initialize)(Lookup lookup, int initial_device, ToolData *data);
    void (*finalize)(ToolData *data);
    ToolData data;
} Tool;

typedef struct {
    int type;
    uint64_t time, thread_id, target_id;
    union {
        struct {
            uint64_t host_op_id;
            int optype;
            void *source;
            int source_device;
            void *destination;
            int destination_device;
            size_t bytes;
            uint64_t end_time;
        } data_op;
        struct {
            uint64_t host_op_id;
            unsigned requested_teams, granted_teams;
            uint64_t end_time;
        } kernel;
    };
} TraceRecord;

#endif
