program p
#ifdef F08
  use mpi_f08
#else
  use mpi
#endif
  implicit none
  integer :: e, r
  real(8) :: a = 1, b
  call mpi_init(e)
  call mpi_comm_rank(mpi_comm_world, r, e)
  call mpi_barrier(mpi_comm_world, e)
  call mpi_allreduce(a, b, 1, mpi_double_precision, mpi_sum, mpi_comm_world, e) ! harmless
  if (r == 1) call execute_command_line("sleep 0.4")
  call mpi_allreduce(a, b, 1, mpi_double_precision, mpi_max, mpi_comm_world, e) ! late
  call mpi_finalize(e)
end program
