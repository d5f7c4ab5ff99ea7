/* Records one rank of a job, by itself: STEPS uneven parallel loops, each followed by messages to two neighbours. */
#include <opari_py_adapter.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORLD = 1, LOOPS = 12 };
#define PARALLEL (OPARI_PY_ID_TOOL | LOOPS)

static void work(unsigned *seed)
{
    for (volatile int left = 100 + rand_r(seed) % 1000; left > 0; left--)
        continue;
}

static void pass(opari_py_event_kind kind, int peer, uint64_t size)
{
    int sends = kind == OPARI_PY_SEND;
    uint64_t id = OPARI_PY_ID_MPI | kind;
    opari_py_enter(id, sends ? "mpi|mpi|MPI_Send|||0|0|" : "mpi|mpi|MPI_Recv|||0|0|");
    opari_py_add(id, sends ? "bytes_sent" : "bytes_received", peer, size);
    opari_py_trace(&(opari_py_event){.kind = kind, .subject = WORLD, .peer = peer, .size = size});
    opari_py_exit(id);
}

int main(void)
{
    int rank = atoi(getenv("RANK")), ranks = atoi(getenv("RANKS")), steps = atoi(getenv("STEPS"));
    char note[64], loops[LOOPS][64];
    opari_py_set_rank(rank, ranks);
    snprintf(note, sizeof note, "communicator %d 0 MPI_COMM_WORLD 0-%d", WORLD, ranks - 1);
    opari_py_note(note);
    for (int loop = 0; loop < LOOPS; loop++)
        snprintf(loops[loop], sizeof loops[loop], "openmp|for|for|main|ring.c|%d|%d|", 2 + loop, 2 + loop);
    for (int step = 0; step < steps; step++) {
        opari_py_fork(PARALLEL, "openmp|parallel|parallel|main|ring.c|1|20|");
#pragma omp parallel
        {
            opari_py_begin(PARALLEL);
            unsigned seed = (unsigned)opari_py_now();
            for (int loop = 0; loop < LOOPS; loop++) {
                opari_py_enter(OPARI_PY_ID_TOOL | loop, loops[loop]);
                work(&seed);
                opari_py_wait(OPARI_PY_ID_TOOL | loop);
                work(&seed);
                opari_py_exit(OPARI_PY_ID_TOOL | loop);
            }
            opari_py_arrive(PARALLEL);
        }
        opari_py_join(PARALLEL);
        for (int reach = 1; reach <= 32; reach *= 32) {
            pass(OPARI_PY_SEND, (rank + reach) % ranks, 65536 / reach);
            pass(OPARI_PY_RECEIVE, (rank + 32 * ranks - reach) % ranks, 65536 / reach);
        }
    }
}
