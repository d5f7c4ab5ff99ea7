module fields
  implicit none
contains
  subroutine fill(values)
    integer, intent(out) :: values(10)
    integer :: i
    !$omp parallel do
    do i = 1, 10
      values(i) = i
    end do
  end subroutine
end module

program free
  use fields
  implicit none
  integer :: values(10)
  !$pomp inst begin(setup)
  call fill(values)
  !$pomp inst end(setup)
  !$omp parallel
  !$omp workshare
  values = 2 * values
  !$omp end workshare
  !$omp single
  print '(i0)', sum(values)
  !$omp end single nowait
  !$omp end parallel
end program
