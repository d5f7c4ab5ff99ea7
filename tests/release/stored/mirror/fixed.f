! opari-py +1
# 1 "fixed.f"
      PROGRAM FIXED
      INTEGER I, TOTAL
      TOTAL = 0
! opari-py +3
      call opari_py_f_fork(189782458634617_8, 
     &'openmp|parallel|parallel|fixed|fixed.f|4|13|')
# 4 "fixed.f"
C$OMP PARALLEL
! opari-py +4
      call opari_py_f_begin(189782458634617_8)
      call opari_py_f_enter(235104059980654_8, 
     &'openmp|do|do|fixed|fixed.f|5|9|')
# 5 "fixed.f"
C$OMP DO
C$OMP& REDUCTION(+:TOTAL)
      DO 10 I = 1, 10
         TOTAL = TOTAL + I
   10 CONTINUE
! opari-py +5
!$omp end do nowait
      call opari_py_f_wait(235104059980654_8)
!$omp barrier
      call opari_py_f_exit(235104059980654_8)
# 10 "fixed.f"
C$OMP MASTER
! opari-py +3
      call opari_py_f_enter(224062101365941_8, 
     &'openmp|master|master|fixed|fixed.f|10|12|')
# 11 "fixed.f"
      PRINT '(I0)', TOTAL
! opari-py +2
      call opari_py_f_exit(224062101365941_8)
# 12 "fixed.f"
C$OMP END MASTER
! opari-py +2
      call opari_py_f_arrive(189782458634617_8)
# 13 "fixed.f"
C$OMP END PARALLEL
! opari-py +2
      call opari_py_f_join(189782458634617_8)
# 14 "fixed.f"
      END
