program p
  use omp_lib
  implicit none
  integer :: flag, v
  real(8) :: t
  flag = 0
  !$omp parallel private(v, t) num_threads(2)
  if (omp_get_thread_num() == 0) then
    t = omp_get_wtime()
    do while (omp_get_wtime() - t < 0.4); end do
    !$omp atomic write
    flag = 1
  else
    v = 0
    do while (v == 0)
      !$omp atomic read
      v = flag
    end do
  end if
  !$omp end parallel
end program
