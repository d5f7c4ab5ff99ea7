program trial
  use omp_lib
  implicit none
  double precision :: field(1000) = 0
  !$omp target map(tofrom : field)
  field(1) = 1
  !$omp end target
  print '(a, i0)', 'devices ', omp_get_num_devices()
  if (field(1) < 1) error stop
end program
