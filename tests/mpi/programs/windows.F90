! The calls that have a name of their own when their base address is a C pointer.
program windows
  use BINDING
  use iso_c_binding
  implicit none
#ifdef F08
  type(MPI_Win) :: window(2)
#else
  integer :: window(2)
#endif
  type(c_ptr) :: base
  integer(MPI_ADDRESS_KIND), parameter :: bytes = 16, start = 0
  integer :: error, rank, i, words(4) = 0
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Alloc_mem(bytes, MPI_INFO_NULL, base, error)
  call MPI_Win_allocate(bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, window(1), error)
  call MPI_Win_allocate_shared(bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, window(2), error)
  do i = 1, 2
    call MPI_Win_fence(0, window(i), error)
    call MPI_Put(words, 4, MPI_INTEGER, 1 - rank, start, 4, MPI_INTEGER, window(i), error)
    call MPI_Win_fence(0, window(i), error)
    call MPI_Win_free(window(i), error)
  end do
  call MPI_Finalize(error)
end program
