program p
  real(8), allocatable :: x(:)
  allocate(x(1000000)); x = 1
  do k = 1, 4
    !$omp parallel do schedule(runtime)
    do i = 1, size(x)
      x(i) = x(i) + 1
    end do
  end do
  print *, x(5)
end program
