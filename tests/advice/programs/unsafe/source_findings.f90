program p
  real :: a(4), b(4)
  logical :: never
  never = command_argument_count() > 5
  a = 0; b = 1
  do k = 1, 500
    if (never) then
      !$omp parallel do
      do i = 1, 4
        b(i) = 2
      end do
    else
      !$omp parallel
      !$omp critical
      a(:) = a(:) + b(:)
      !$omp end critical
      if (k < 0) print *, a
      !$omp end parallel
    end if
  end do
end program
