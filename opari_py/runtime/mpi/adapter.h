/* What the generated MPI wrappers call. Only PMPI is used here, and only with arguments that MPI has accepted, so
 * that no error handler runs because of measuring. */
#ifndef OPARI_PY_MPI_ADAPTER_H
#define OPARI_PY_MPI_ADAPTER_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "opari_py_adapter.h"

/* Weak, so that a program's own PMPI wrapper takes precedence. */
#define WRAPPER __attribute__((weak, visibility("default")))
#define KEY(handle) ((uint64_t)(uintptr_t)(handle))
#define FEW_REQUESTS 16

#pragma GCC visibility push(hidden)

/* Set while a Fortran wrapper runs: the library's binding may call the C one, which must not count again. */
extern __thread bool opm_in_fortran;

/* One that nothing holds is used again, and never freed: a thread may free a communicator that another is in. */
typedef struct Group {
    struct Group *next, *next_spare;
    MPI_Group handle;
    int size, users;
    int *world_ranks;
} Group;

/* A communicator or window. `peers` is the remote group of an inter-communicator, and null if it is not known.
 * `is_of_job` says that it is an intra-communicator, and surely has no process of another job. */
typedef struct {
    uint32_t id;
    Group *members, *peers;
    int rank;
    bool is_inter, is_of_job;
} Team;

typedef enum { COMMUNICATOR, WINDOW, MESSAGE, REQUEST } HandleKind;
typedef enum { SENDING, RECEIVING, READING } Purpose;

/* What a handle stands for. All but `team` are a request's. */
typedef struct Record {
    struct Record *next;
    uint64_t key;
    HandleKind kind;
    Team team;
    Purpose purpose;
    bool is_persistent, is_active;
    int peer, tag;
    uint32_t path;
    uint64_t bytes, token;
} Record;

/* handles.c. A record that is kept holds its team, until it is discarded. */
void opm_keep(Record record);
void opm_put_back(Record *record);
Record *opm_take(HandleKind kind, uint64_t key);
bool opm_find(HandleKind kind, uint64_t key, Team *team);
void opm_discard(Record *record);
void opm_forget(HandleKind kind, uint64_t key);
/* The caller holds it. */
Team opm_take_team(HandleKind kind, uint64_t key);

/* groups.c */
Group *opm_world_group(void);
Group *opm_group_of(MPI_Comm comm, int (*get)(MPI_Comm, MPI_Group *));
void opm_hold(Team team);
void opm_let_go(Team team);
void opm_free_groups(void);
int32_t opm_rank_in_world(Group *group, int rank);
int32_t opm_world_rank(Team team, int peer);

/* teams.c */
void opm_define_world(void);
Team opm_team(MPI_Comm comm);
void opm_define_communicator(const char *call, MPI_Comm parent, MPI_Comm created);
void opm_define_copy(const char *call, MPI_Comm parent, MPI_Comm created);
void opm_define_window(MPI_Comm comm, MPI_Win window);

/* meeting.c. The result is the token of the job's run, or 0 to stay in the present one. */
void opm_ask_for_run(void);
uint64_t opm_agree_on_run(int rank, int world_size);

/* The tree in which the ranks answer the roll call and compare their clocks. */
#define CHILDREN 16
static inline int parent_of(int rank)
{
    return (rank - 1) / CHILDREN;
}

/* A rank's children end where the next rank's begin. */
static inline int first_child(int rank, int world_size)
{
    int64_t child = (int64_t)rank * CHILDREN + 1;
    return child < world_size ? (int)child : world_size;
}

/* roll_call.c */
typedef struct {
    const char *folder;
    int limit_ms, waited_ms;
} Patience;

/* Between two looks into the folder. Each pause is longer than the last. False once the time is up. */
bool opm_pause(Patience *patience);
bool opm_everyone_traces(int rank, int world_size, bool has_moved);
void opm_remove_verdict(void);

/* clocks.c */
void opm_start(void);
void opm_finish(void);

/* messages.c */
uint64_t opm_bytes(MPI_Count count, MPI_Datatype type);
uint64_t opm_bytes_in(const MPI_Status *status);
void opm_sent(uint64_t id, MPI_Comm comm, int peer, int tag, uint64_t bytes);
void opm_received(uint64_t id, Team team, const MPI_Status *status);
void opm_accessed(uint64_t id, opari_py_event_kind kind, MPI_Win window, int peer, uint64_t bytes);

/* requests.c */
typedef struct {
    bool is_fortran;
    int count;
    const void *requests;
    void *statuses, *allocated_statuses;
    Record **records, *few_records[FEW_REQUESTS];
    MPI_Status few_statuses[FEW_REQUESTS];
} Completion;

void opm_track(uint64_t id, MPI_Request request, Record record);
void opm_start_all(uint64_t id, int count, const void *requests, bool is_fortran);
void opm_forget_request(Record *record, bool was_freed);
/* Returns the statuses to pass on: the caller's, or room of our own where it ignores what we need. */
void *opm_before_completion(Completion *completion, int count, const void *requests, void *statuses, bool ignored,
                            bool is_fortran);
/* `done` requests have completed: those at `indices`, or the first so many. */
void opm_after_completion(Completion *completion, int done, const int *indices, int first_index);
MPI_Status opm_status(const void *statuses, int index, bool is_fortran);

/* collectives.c. The numbers are OTF2's. */
typedef enum {
    BARRIER, BCAST, GATHER, GATHERV, SCATTER, SCATTERV, ALLGATHER, ALLGATHERV, ALLTOALL, ALLTOALLV, ALLTOALLW,
    ALLREDUCE, REDUCE, REDUCE_SCATTER, SCAN, EXSCAN, REDUCE_SCATTER_BLOCK,
} Operation;

/* One direction of a collective: the same block for every peer, or a count and perhaps a type for each. */
typedef struct {
    bool is_in_place, is_fortran;
    MPI_Count count;
    const void *counts, *types;
    size_t count_size;
    MPI_Datatype type;
} Blocks;

void opm_collective(uint64_t id, Operation operation, bool blocks, MPI_Comm comm, int root, Blocks out, Blocks in);

#pragma GCC visibility pop

#endif
