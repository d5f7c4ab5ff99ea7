c     A lock call that is a jump's target and a loop's last statement.
      program lcklab
      use omp_lib
      integer(omp_nest_lock_kind) lock
      n = 0
c     visits: 1
      n = 1; call omp_init_nest_lock(lock); n = n + 1
      do 10 i = 1, 4
c     visits: 4
         call omp_set_ nest_ lock(lock)
         if (i .eq. 2) goto 10
         n = n + i
c     visits: 4
   10 if (n .gt. 0) call omp_unset_nest_lock(lock)
      print *, n
      end
