! The same calls through each Fortran binding, chosen with -DF08, -DMODULE or neither.
program bindings
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if defined(F08)
  type(MPI_Request) :: requests(2)
  type(MPI_Comm) :: reversed
  type(MPI_File) :: file
#else
#if !defined(MODULE)
  include 'mpif.h'
#endif
  integer :: requests(2), reversed, file
#endif
  integer :: rank, error, which, out(8), in(8), total(2)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed, error)
  out = rank + 1
  call MPI_Irecv(in, 8, MPI_INTEGER, MPI_ANY_SOURCE, 0, reversed, requests(2), error)
  call MPI_Isend(out, 3 + rank, MPI_INTEGER, rank, 0, reversed, requests(1), error)
  call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE, error)
  call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE, error)
  call MPI_Irecv(in, 8, MPI_INTEGER, 1 - rank, 1, MPI_COMM_WORLD, requests(1), error)
  call MPI_Send(out, 1, MPI_INTEGER, 1 - rank, 1, MPI_COMM_WORLD, error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  total = rank + 1
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, total, 1, MPI_INTEGER, MPI_COMM_WORLD, error)
  call MPI_File_open(MPI_COMM_WORLD, 'named', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, error)
  call MPI_File_close(file, error)
#if defined(F08)
  call MPI_Barrier(reversed)
#else
  call MPI_Barrier(reversed, error)
#endif
  call MPI_Finalize(error)
  if (in(1) /= 2 - rank .or. sum(total) /= 3) error stop 1
end program
