! One of each construct that is measured from inside.
program constructs
  implicit none
  integer :: i, total, cell(6), seed
  total = 0
  ! visits: 2
  !$omp parallel num_threads(2) private(seed)
  ! visits: 2
  !$omp do ordered schedule(static, 1)
  do i = 1, 6
    ! visits: 6
    !$omp ordered
    total = 2 * total + i
    !$omp end ordered
  end do
  ! visits: 2
  !$omp sections
  cell(1) = 1
  ! visits: 1
  !$omp section
  cell(2) = 2
  !$omp end sections
  ! visits: 2
  !$omp workshare
  cell(3:) = 3
  !$omp end workshare
  ! visits: 2
  !$omp single
  seed = 5
  ! visits: 1
  !$omp taskgroup
  do i = 1, 3
    ! visits: 3
    !$omp task firstprivate(i) untied
    ! visits: 3
    !$omp taskyield
    cell(i) = cell(i) + i
    !$omp end task
  end do
  !$omp end taskgroup
  ! visits: 1
  !$omp taskloop grainsize(2)
  do i = 1, 6
    call double(cell(i))
  end do
  !$omp end single copyprivate(seed)
  ! visits: 1
  !$omp master
  cell(6) = seed
  !$omp end master
  ! visits: 2
  !$omp barrier
  !$omp end parallel
  ! visits: 2
  !$omp parallel workshare num_threads(2)
  cell = cell + 1
  !$omp end parallel workshare
  ! visits: 2
  !$omp parallel sections num_threads(2) reduction(+:total)
  ! visits: 1
  !$omp section
  total = total + 1
  !$omp end parallel sections
  print *, total, cell
contains
  subroutine double(n)
    integer, intent(inout) :: n
    n = 2 * n
  end subroutine
end program
