! BLOCK constructs as the code of directives, where implicit externals are forbidden.
module strict
  implicit none (type, external)
contains
  subroutine add(total)
    integer, intent(inout) :: total
    ! visits: 2
    !$omp critical (Sum)
    block
      integer :: step
      step = 3
      if (step > 0) total = total + step
    end block
  end subroutine
end module
program bodies
  use strict
  implicit none (type, external)
  integer :: total, once
  total = 0
  once = 0
  ! visits: 2
  !$omp parallel num_threads(2)
  block
    call add(total)
    ! visits: 2
    !$omp single
    block
      ! visits: 1
      !$omp task
      block
        once = once + 1
      end block
    end block
    !$omp end single nowait
  end block
  ! visits: 2
  !$omp parallel num_threads(2)
  ! visits: 1
  !$omp masked
  once = once + 1
  !$omp end masked
  !$omp end parallel
  print *, total > 0, once
end program
