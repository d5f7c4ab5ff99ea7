/* Two callers of one fork, each four frames deep, and of one MPI call. The probes stand alone, so that the OpenMP
 * library's microsecond does not drown them. */
#include "timing.h"

#include <mpi.h>
#include <opari_py.h>
#include <string.h>

#define APART __attribute__((noinline, noipa)) static

static volatile int calls;

APART void kernel(void)
{
    opari_py_fork(1, "openmp|parallel|parallel|kernel|callers.c|1|1|role=team");
    opari_py_join(1);
    calls++;
}

/* clang-format off */
APART void first(void) { kernel(); calls++; }
APART void second(void) { kernel(); calls++; }
APART void first_call(void) { MPI_Barrier(MPI_COMM_SELF); calls++; }
APART void second_call(void) { MPI_Barrier(MPI_COMM_SELF); calls++; }
/* clang-format on */

static void (*turns[2])(void);

static void loop(long trips)
{
    for (long trip = 0; trip < trips; trip++)
        turns[trip % 2]();
}

int main(int count, char **words)
{
    MPI_Init(&count, &words);
    int is_fork = !strcmp(words[1], "fork"), alternates = !strcmp(words[2], "two");
    turns[0] = is_fork ? first : first_call;
    turns[1] = !alternates ? turns[0] : is_fork ? second : second_call;
    report(loop, 50000);
    MPI_Finalize();
}
