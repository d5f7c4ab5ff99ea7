! opari-py +1
# 1 "free.f90"
module fields
  implicit none
contains
  subroutine fill(values)
    integer, intent(out) :: values(10)
    integer :: i
! opari-py +8 replaces <    !$omp parallel do%0A>
    call opari_py_f_fork(112365828277127_8, &
      &'openmp|parallel do|parallel do|fields::fill|free.f90|7|10|')
# 7 "free.f90"
    !$omp parallel
    call opari_py_f_begin(112365828277127_8)
# 7 "free.f90"
    !$omp do
# 8 "free.f90"
    do i = 1, 10
      values(i) = i
    end do
! opari-py +5
    !$omp end do nowait
    call opari_py_f_arrive(112365828277127_8)
    !$omp end parallel
    call opari_py_f_join(112365828277127_8)
# 11 "free.f90"
  end subroutine
end module

program free
  use fields
  implicit none
  integer :: values(10)
! opari-py +2
  call opari_py_f_enter(269348498380378_8, 'user|user|setup|free|free.f90|18|20|')
# 18 "free.f90"
  !$pomp inst begin(setup)
  call fill(values)
! opari-py +2
  call opari_py_f_exit(269348498380378_8)
# 20 "free.f90"
  !$pomp inst end(setup)
! opari-py +2
  call opari_py_f_fork(42632581851034_8, 'openmp|parallel|parallel|free|free.f90|21|28|')
# 21 "free.f90"
  !$omp parallel
! opari-py +3
  call opari_py_f_begin(42632581851034_8)
  call opari_py_f_enter(116030486012487_8, 'openmp|workshare|workshare|free|free.f90|22|24|')
# 22 "free.f90"
  !$omp workshare
  values = 2 * values
! opari-py +6 replaces <  !$omp end workshare%0A>
  !$omp end workshare nowait
  call opari_py_f_wait(116030486012487_8)
  !$omp barrier
  call opari_py_f_exit(116030486012487_8)
  call opari_py_f_enter(83191226233147_8, 'openmp|single|single|free|free.f90|25|27|nowait')
# 25 "free.f90"
  !$omp single
  print '(i0)', sum(values)
  !$omp end single nowait
! opari-py +3
  call opari_py_f_exit(83191226233147_8)
  call opari_py_f_arrive(42632581851034_8)
# 28 "free.f90"
  !$omp end parallel
! opari-py +2
  call opari_py_f_join(42632581851034_8)
# 29 "free.f90"
end program
