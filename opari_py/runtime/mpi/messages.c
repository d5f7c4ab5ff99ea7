/* Blocking messages and one-sided transfers. */
#include "adapter.h"

__thread bool opm_in_fortran;
/* What the link flags ask for, so that the wrappers are linked wherever the MPI library stands. */
__attribute__((visibility("hidden"), used)) const char opari_py_mpi_anchor = 0;

uint64_t opm_bytes(MPI_Count count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count > 0 && type != MPI_DATATYPE_NULL)
        PMPI_Type_size_x(type, &size);
    return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

uint64_t opm_bytes_in(const MPI_Status *status)
{
    MPI_Count bytes = 0;
    PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    return bytes > 0 ? (uint64_t)bytes : 0;
}

/* Called when the send has returned, but dated at the call's entry. */
void opm_sent(uint64_t id, MPI_Comm comm, int peer, int tag, uint64_t bytes)
{
    if (peer == MPI_PROC_NULL)
        return;
    Team team = opm_team(comm);
    opari_py_add(id, "bytes_sent", opm_world_rank(team, peer), bytes);
    opari_py_trace(&(opari_py_event){
        .kind = OPARI_PY_SEND, .with_last = 1, .subject = team.id, .peer = peer, .tag = tag, .size = bytes});
}

void opm_received(uint64_t id, Team team, const MPI_Status *status)
{
    int peer = status->MPI_SOURCE;
    if (peer == MPI_PROC_NULL)
        return;
    uint64_t bytes = opm_bytes_in(status);
    opari_py_add(id, "bytes_received", opm_world_rank(team, peer), bytes);
    opari_py_trace(&(opari_py_event){
        .kind = OPARI_PY_RECEIVE, .subject = team.id, .peer = peer, .tag = status->MPI_TAG, .size = bytes});
}

void opm_accessed(uint64_t id, opari_py_event_kind kind, MPI_Win window, int peer, uint64_t bytes)
{
    if (peer == MPI_PROC_NULL)
        return;
    Team team = {0};
    opm_find(WINDOW, KEY(window), &team);
    opari_py_add(id, kind == OPARI_PY_PUT ? "bytes_sent" : "bytes_received", opm_world_rank(team, peer), bytes);
    opari_py_trace(&(opari_py_event){.kind = kind, .with_last = 1, .subject = team.id, .peer = peer, .size = bytes});
}
