program trial
  use openacc
  implicit none
  double precision :: field(1000) = 0
  integer :: i
  !$acc data copyin(field)
  !$acc parallel loop async(1)
  do i = 1, 1000
    field(i) = 1
  end do
  !$acc wait
  !$acc update self(field)
  !$acc end data
  if (acc_get_num_devices(acc_device_default) >= 0) print '(a, i0)', 'version ', _OPENACC
  if (field(1) < 1) error stop
end program
