! As smoke.c. This is both fixed and free form.
      program smoke
      use omp_lib
      use iso_c_binding
      interface
        subroutine usleep(microseconds) bind(c)
          import c_int
          integer(c_int), value :: microseconds
        end subroutine
      end interface
      integer :: i, total
      double precision :: start, seconds
      total = 0
      start = omp_get_wtime()
!$omp parallel do schedule(static)
      do i = 0, 1
        if (i == 1) call usleep(200000)
!$omp critical
        total = total + 1
!$omp end critical
      end do
      seconds = omp_get_wtime() - start
!$omp parallel
!$omp single
      do i = 1, 5
!$omp task
!$omp atomic
        total = total + 10
!$omp end task
      end do
!$omp end single
!$omp end parallel
      print *, total, seconds
      end
