c     Jumps to the last label of a construct, and loops that end with
c     the last statement of a construct inside them.
      program labels
      integer i, j, k, n, m
      n = 0
      m = 0
      do 10 k = 1, 2
      do 10, j = 1,
     &   3
c     visits: 12
c$omp parallel do num_threads(2) reduction(+:n)
      do 10 i = 1, 4
         if (i .eq. 2) goto 10
         n = n + i * j * k
   10 continue
c     visits: 2
c$omp parallel do num_threads(2)
      do 20 i = 1, 5
c     visits: 5
c$omp atomic
      m = m + i
   20 continue
c$omp end parallel do
c     visits: 1
c$omp task shared(m)
   30 m = m + 1
      if (m .lt. 20) goto 30
      if (m .eq. 20) goto 40
      m = -1
   40 continue
c$omp end task
      print *, n, m
      end
