! An end directive shows where a loop ends whose DO and END DO are in macros.
#define EACH_CELL(n) do j = 1, n; do i = 1, n
#define END_CELLS end do; end do
#define EACH_ROW do j = 1, 4
program loops_in_macros
  implicit none
  integer :: i, j, total
  total = 0
  ! visits: 2
  !$omp parallel
  ! visits: 2
  !$omp do private(i) reduction(+:total)
  EACH_CELL(10)
    total = total + i * j
  END_CELLS
  !$omp end do
  ! visits: 2
  !$omp do
  EACH_ROW
    ! visits: 4
    !$omp critical
    total = total + j
    !$omp end critical
  end do
  !$omp end do
  !$omp end parallel
  print *, total
end program
