#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    static char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(library, &length);
    printf("library %s\n", library);
    fflush(stdout);
    MPI_Init(&argc, &argv);
#pragma pomp inst begin(trial)
    MPI_Barrier(MPI_COMM_WORLD);
#pragma pomp inst end(trial)
    return MPI_Finalize();
}
