! Everything here can be patched.
program rewrites
  implicit none
  integer, parameter :: n = 64
  integer :: a(n), b(n), grid(n, n), i, k, total, scratch

  total = 0
  !$OMP PARALLEL DO PRIVATE(scratch) ! fills a
  do i = 1, n
    scratch = 0
    do k = 1, i
      scratch = scratch + k
    end do
    a(i) = scratch
  end do
  !$OMP END PARALLEL DO
  !$omp parallel workshare
  b = a(n:1:-1)
  !$omp end parallel workshare
  !$omp parallel
  !$omp single
  b(1) = b(n) + 5
  !$omp end single
  !$omp barrier
  !$omp master
  b(2) = b(1) * 2
  !$omp end master
  !$omp end parallel
  !$omp parallel do schedule(static, 3) &
  !$omp& reduction(+:total)
  do i = 1, n
    total = total + b(n + 1 - i) * i
  end do
  print *, total

  total = 0
  !$omp target teams distribute map(from: grid) reduction(+:total)
  do k = 1, n
    !$omp parallel do reduction(+:total)
    do i = 1, n
      grid(i, k) = i * k
      total = total + i - 2 * k
    end do
    !$omp end parallel do
  end do
  !$omp end target teams distribute
  print *, total, sum(grid)
end program
