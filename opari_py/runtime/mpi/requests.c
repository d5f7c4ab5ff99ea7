/* Non-blocking and persistent requests, from their start to their completion. */
#include "adapter.h"

#include <stdlib.h>

#define FORTRAN_STATUS_SIZE (sizeof(MPI_Status) / sizeof(MPI_Fint))

static uint64_t last_token;

static uint64_t request_key(const void *requests, int index, bool is_fortran)
{
    return KEY(is_fortran ? PMPI_Request_f2c(((const MPI_Fint *)requests)[index]) : ((const MPI_Request *)requests)[index]);
}

MPI_Status opm_status(const void *statuses, int index, bool is_fortran)
{
    MPI_Status status;
    if (!is_fortran)
        return ((const MPI_Status *)statuses)[index];
    PMPI_Status_f2c((const MPI_Fint *)statuses + (size_t)index * FORTRAN_STATUS_SIZE, &status);
    return status;
}

static void trace(opari_py_event_kind kind, const Record *record, bool at_entry)
{
    opari_py_trace(&(opari_py_event){.kind = kind, .with_last = at_entry, .subject = record->team.id, .peer = record->peer,
                                     .tag = record->tag, .size = record->bytes, .token = record->token});
}

static void activate(uint64_t id, Record *record)
{
    record->is_active = true;
    record->path = opari_py_here();
    record->token = __atomic_add_fetch(&last_token, 1, __ATOMIC_RELAXED);
    if (record->purpose == SENDING)
        opari_py_add(id, "bytes_sent", opm_world_rank(record->team, record->peer), record->bytes);
    if (record->purpose != READING)
        trace(record->purpose == SENDING ? OPARI_PY_SEND_START : OPARI_PY_RECEIVE_START, record, true);
}

void opm_track(uint64_t id, MPI_Request request, Record record)
{
    if (record.purpose != READING && record.peer == MPI_PROC_NULL)
        return;
    record.kind = REQUEST;
    record.key = KEY(request);
    if (!record.is_persistent)
        activate(id, &record);
    /* A profile has all that it needs of a send by now. */
    if (record.is_persistent || record.purpose != SENDING || opari_py_tracing())
        opm_keep(record);
}

void opm_start_all(uint64_t id, int count, const void *requests, bool is_fortran)
{
    for (int index = 0; index < count; index++) {
        Record *record = opm_take(REQUEST, request_key(requests, index, is_fortran));
        if (record) {
            activate(id, record);
            opm_put_back(record);
        }
    }
}

void opm_forget_request(Record *record, bool was_freed)
{
    if (record && !was_freed) {
        opm_put_back(record);
        return;
    }
    if (record && record->is_active && record->purpose == SENDING)
        trace(OPARI_PY_SEND_COMPLETE, record, false);
    opm_discard(record);
}

/* The records are taken out for the call: once it frees a handle, another thread's request may get the same one. */
void *opm_before_completion(Completion *completion, int count, const void *requests, void *statuses, bool ignored,
                            bool is_fortran)
{
    bool any = false, few = count <= FEW_REQUESTS;
    completion->records = few ? completion->few_records : malloc((size_t)count * sizeof(Record *));
    completion->allocated_statuses = ignored && !few ? malloc((size_t)count * sizeof(MPI_Status)) : NULL;
    completion->count = requests && completion->records && (few || !ignored || completion->allocated_statuses) ? count : 0;
    completion->requests = requests;
    completion->is_fortran = is_fortran;
    for (int index = 0; index < completion->count; index++) {
        completion->records[index] = opm_take(REQUEST, request_key(requests, index, is_fortran));
        any |= completion->records[index] != NULL;
    }
    void *room = few ? completion->few_statuses : completion->allocated_statuses;
    return completion->statuses = ignored && any ? room : statuses;
}

static void complete(Record *record, const MPI_Status *status)
{
    int is_cancelled = 0;
    record->is_active = false;
    if (record->purpose == READING) {
        opari_py_add_at(record->path, "bytes_read", OPARI_PY_NO_KEY, opm_bytes_in(status));
        return;
    }
    PMPI_Test_cancelled(status, &is_cancelled);
    if (is_cancelled || record->purpose == SENDING) {
        trace(is_cancelled ? OPARI_PY_REQUEST_CANCELLED : OPARI_PY_SEND_COMPLETE, record, false);
        return;
    }
    Record arrived = *record; /* a persistent request keeps its wildcards */
    arrived.peer = status->MPI_SOURCE;
    arrived.tag = status->MPI_TAG;
    arrived.bytes = opm_bytes_in(status);
    opari_py_add_at(arrived.path, "bytes_received", opm_world_rank(arrived.team, arrived.peer), arrived.bytes);
    trace(OPARI_PY_RECEIVE_COMPLETE, &arrived, false);
}

void opm_after_completion(Completion *completion, int done, const int *indices, int first_index)
{
    bool is_fortran = completion->is_fortran;
    for (int number = 0; number < done; number++) {
        int index = indices ? indices[number] - first_index : number;
        Record *record = index >= 0 && index < completion->count ? completion->records[index] : NULL;
        if (record && record->is_active) {
            MPI_Status status = opm_status(completion->statuses, number, is_fortran);
            complete(record, &status);
        }
    }
    for (int index = 0; index < completion->count; index++) {
        Record *record = completion->records[index];
        if (record && record->key == request_key(completion->requests, index, is_fortran))
            opm_put_back(record);
        else
            opm_discard(record);
    }
    if (completion->records != completion->few_records)
        free(completion->records);
    free(completion->allocated_statuses);
}
