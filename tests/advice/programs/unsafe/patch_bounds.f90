program p
  integer :: a(100), i, s, calls
  calls = 0; s = 0
  !$omp parallel do
  do i = 1, 100
    a(i) = i
  end do
  !$omp parallel do reduction(+:s)
  do i = 1, batch()
    s = s + a(i)
  end do
  print *, s, calls
contains
  integer function batch()
    calls = calls + 1
    batch = merge(100, 7, calls == 1)
  end
end
