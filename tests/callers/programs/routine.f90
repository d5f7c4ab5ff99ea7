subroutine relax(a, n)
  integer :: n, i
  real :: a(n)
  !$omp parallel do
  do i = 1, n
    a(i) = a(i) + 1
  end do
end subroutine

module steps
contains
  subroutine smooth(a)
    real :: a(8)
    call relax(a, 8) ! smooth
  end subroutine
end module

program p
  use steps
  real :: a(8) = 0
  call smooth(a)
  call smooth(a)
  call relax(a, 4) ! direct
  print *, a(1)
end program
