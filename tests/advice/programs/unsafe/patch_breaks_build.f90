program p
  implicit none
  real(8), allocatable :: w(:)
  real(8) :: s(100)
  integer :: i
  allocate(w(3))
  !$omp parallel do default(none) shared(s) private(i, w)
  do i = 1, 100
    w = i
    s(i) = sum(w)
  end do
  !$omp parallel do default(none) shared(s) private(i, w)
  do i = 1, 100
    w = s(i)
    s(i) = sum(w)
  end do
  print *, sum(s)
end program
