/* A collective's bytes are what this rank's buffers give and get. How the library moves them is not known.
 * An argument that does not count on this rank may be anything, and is never looked at. */
#include "adapter.h"

typedef struct {
    uint64_t sent, received;
} Traffic;

static uint64_t block(Blocks blocks, int rank)
{
    MPI_Count count = blocks.count;
    MPI_Datatype type = blocks.type;
    if (blocks.counts)
        count = blocks.count_size == sizeof(int) ? ((const int *)blocks.counts)[rank] : ((const MPI_Count *)blocks.counts)[rank];
    if (blocks.types && blocks.is_fortran)
        type = PMPI_Type_f2c(((const MPI_Fint *)blocks.types)[rank]);
    else if (blocks.types)
        type = ((const MPI_Datatype *)blocks.types)[rank];
    return opm_bytes(count, type);
}

static uint64_t all_blocks(Blocks blocks, int ranks)
{
    if (!blocks.counts)
        return (uint64_t)ranks * block(blocks, 0);
    uint64_t sum = 0;
    for (int rank = 0; rank < ranks; rank++)
        sum += block(blocks, rank);
    return sum;
}

/* From each member to the root. For a scatter the two directions are exchanged. */
static Traffic gathered(Team team, bool is_root, bool is_member, Blocks out, Blocks in)
{
    uint64_t own = !is_member ? 0 : is_root && out.is_in_place ? block(in, team.rank) : block(out, 0);
    return (Traffic){own, is_root ? all_blocks(in, team.peers->size) : 0};
}

static Traffic traffic(Operation operation, Team team, int root, Blocks out, Blocks in)
{
    bool is_root = team.is_inter ? root == MPI_ROOT : root == team.rank;
    bool is_member = !team.is_inter || root >= 0;
    switch (operation) {
    case BARRIER:
        break;
    case BCAST:
        return (Traffic){is_root ? block(out, 0) : 0, is_member && !is_root ? block(in, 0) : 0};
    case REDUCE:
        return (Traffic){is_member ? block(out, 0) : 0, is_root ? block(in, 0) : 0};
    case ALLREDUCE:
    case SCAN:
    case EXSCAN:
        return (Traffic){block(out, 0), operation == EXSCAN && team.rank == 0 ? 0 : block(in, 0)};
    case GATHER:
    case GATHERV:
        return gathered(team, is_root, is_member, out, in);
    case SCATTER:
    case SCATTERV: {
        Traffic mirrored = gathered(team, is_root, is_member, in, out);
        return (Traffic){mirrored.received, mirrored.sent};
    }
    case ALLGATHER:
    case ALLGATHERV:
        return gathered(team, true, true, out, in);
    case ALLTOALL:
    case ALLTOALLV:
    case ALLTOALLW:
        return (Traffic){all_blocks(out.is_in_place ? in : out, team.peers->size), all_blocks(in, team.peers->size)};
    case REDUCE_SCATTER:
    case REDUCE_SCATTER_BLOCK:
        return (Traffic){all_blocks(out, team.members->size), block(in, team.rank)};
    }
    return (Traffic){0, 0};
}

void opm_collective(uint64_t id, Operation operation, bool blocks, MPI_Comm comm, int root, Blocks out, Blocks in)
{
    Team team = opm_team(comm);
    if (!team.peers)
        return;
    Traffic bytes = traffic(operation, team, root, out, in);
    if (operation != BARRIER) {
        opari_py_add(id, "bytes_sent", OPARI_PY_NO_KEY, bytes.sent);
        opari_py_add(id, "bytes_received", OPARI_PY_NO_KEY, bytes.received);
    }
    if (blocks) {
        opari_py_trace(&(opari_py_event){.kind = OPARI_PY_COLLECTIVE_BEGIN, .with_last = 1});
        opari_py_trace(&(opari_py_event){.kind = OPARI_PY_COLLECTIVE_END, .subject = team.id, .detail = (uint16_t)operation,
                                         .peer = root < 0 ? -1 : root, .size = bytes.sent, .token = bytes.received});
    }
}
