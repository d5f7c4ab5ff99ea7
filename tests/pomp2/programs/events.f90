! Every construct that OPARI2 handles, laid out so that it is free and fixed form alike.
      program events
      use omp_lib
      implicit none
      integer i, j, total, cell(4)
      integer(omp_lock_kind) lock
      logical taken
!$pomp inst init
      total = 0
      call omp_init_lock(lock)
      if (omp_test_lock(lock)) total = 1
      taken = omp_test_lock(lock)
      if (total > 0) call omp_unset_lock(lock)
!$pomp inst begin(all)
!$omp parallel if (total == 1) num_threads(omp_get_max_threads())
!$omp workshare
      cell = 1
!$omp end workshare
!$omp do schedule(static, 1) ordered
      do i = 1, 4
!$omp ordered
         total = 2 * total + i
!$omp end ordered
      end do
!$omp sections
!$omp section
      cell(1) = 2
!$omp section
      cell(2) = 3
!$omp end sections
!$omp single
!$omp task
      cell(3) = 4
!$omp end task
!$omp taskwait
!$omp task if (total < 0)
      cell(4) = 5
!$omp end task
!$omp end single
!$omp master
      cell(1) = cell(1) + 1
!$omp end master
!$omp critical (tally)
      total = total + 1
!$omp end critical (tally)
!$omp barrier
!$omp atomic
      total = total + 1
!$omp flush
      call omp_set_lock(lock)
      call omp_unset_lock(lock)
!$omp end parallel
!$omp parallel do reduction(+:total)
      do i = 1, 4
         do j = 1, 100000
            if (mod(j, 1000) == i) total = total + 1
         end do
      end do
!$omp end parallel do
!$omp parallel workshare
      cell = 2 * cell
!$omp end parallel workshare
!$pomp inst end(all)
      call omp_destroy_lock(lock)
      print *, total, cell, taken
      end
