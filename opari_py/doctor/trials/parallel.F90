program trial
  implicit none
  integer :: members = 0
  !$omp parallel num_threads(2) reduction(+ : members)
  members = members + 1
  !$omp end parallel
#ifdef _OPENMP
  print '(a, i0)', 'version ', _OPENMP
#endif
  if (members < 1) error stop
end program
