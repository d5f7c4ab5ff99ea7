! `do simd` shares its loop among the team that meets it, with or without an end directive.
program p
  integer :: i, s
  s = 0
  !$omp parallel num_threads(2)
  !$omp do simd reduction(+:s)
  do i = 1, 100
    s = s + i
  end do
  !$omp do simd reduction(+:s)
  do i = 1, 100
    s = s + i
  end do
  !$omp end do simd
  !$omp end parallel
  print *, s
  if (s /= 2 * 5050) stop 1
end
