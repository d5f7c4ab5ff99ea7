program trial
  use mpi
  implicit none
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: library
  integer :: length, error
  call MPI_Get_library_version(library, length, error)
  print '(2a)', 'library ', library(1:length)
  flush (6)
  call MPI_Init(error)
  !$pomp inst begin(trial)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  !$pomp inst end(trial)
  call MPI_Finalize(error)
end program
