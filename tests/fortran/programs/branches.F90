! Directives, loop headers and headings that the preprocessor chooses.
#ifdef WIDE
subroutine add(n, extra, &
#else
subroutine add(n, &
#endif
               step)
  integer :: n, step, i
#ifdef _OPENMP
  ! visits: 2
  !$omp do
#endif
#ifdef WIDE
  do i = 1, 100
#else
  do i = 1, 4
#endif
    ! visits: 4
    !$omp atomic
    n = n + step
  end do
end subroutine
program branches
  implicit none
  integer :: i, n
  n = 0
#if defined(_OPENMP)
  ! visits: 2
  !$omp parallel num_threads(2)
#endif
  call add(n, 3)
#ifdef _OPENMP
  !$omp end parallel
#endif
#if 0
  !$omp parallel
  do i = 1, 2
#endif
#ifdef ON_DEVICE
  !$omp target teams distribute parallel do reduction(+:n)
#elif defined _OPENMP
  ! visits: 2
  !$omp parallel do num_threads(2) reduction(+:n)
#endif
  do i = 1, 5
    n = n + i
  end do
#ifndef WIDE
  ! visits: 2
  !$omp parallel num_threads(2)
#else
  !$omp parallel num_threads(8)
#endif
  ! visits: 2
  !$omp single
  n = n + 1
  !$omp end single
  !$omp end parallel
  ! visits: 1
  !$omp task shared(n) &
#ifdef WIDE
  !$omp if(.true.)
#else
  !$omp if(.false.)
#endif
  n = n + 1
  !$omp end task
  print *, n, __LINE__
end program
