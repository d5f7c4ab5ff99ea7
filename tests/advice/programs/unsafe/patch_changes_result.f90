program p
  integer :: a(100), b(100), i, k, f, x
  f(x) = x * k
  k = 5
  !$omp parallel do
  do i = 1, 100
    a(i) = 0
    do k = 1, 3
      a(i) = a(i) + k
    end do
  end do
  !$omp parallel do
  do i = 1, 100
    b(i) = f(a(i))
  end do
  print *, sum(b)
end
