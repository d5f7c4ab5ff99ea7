! Lock calls under a label, a logical IF and the conditional sentinel, and beside other statements.
program locks
  !$ use omp_lib
  implicit none
  !$ integer(omp_lock_kind) :: Guard(2)
  integer :: i, n
  logical :: taken
  n = 0
  taken = .true.
  ! visits: 1
  !$ call omp_init_lock(Guard(1))
  do 10 i = 1, 6
    ! visits: 3
    !$ if (mod(i, 2) == 0 .and. &
    !$   & i > 0) CALL OMP_SET_LOCK(Guard(1))
    n = n + i
    if (mod(i, 2) /= 0) goto 10
    if (i > 2) goto 5
    n = n + 100
5   continue
    ! visits: 3
    !$ call omp_unset_lock(Guard(1)) ! comment
10 continue
  ! visits: 1
  !$ taken = omp_test_lock(Guard(1))
  !$ if (omp_test_lock(Guard(1))) n = -1
  print *, n, taken
end program
