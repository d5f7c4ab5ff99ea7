c     Sequence numbers, Hollerith constants and a continued string.
      program column                                                    COL00010
      integer i, n, word(2)                                             COL00020
      character*80 text                                                 COL00030
      data word /4hit's, 4h;do!/                                        COL00040
      n = 0                                                             COL00050
c     visits: 2
c$omp parallel do num_threads(2)                                        COL00060
c$omp+reduction(+:n) private(text)                                      COL00070
      do i = 1, 4                                                       COL00080
         text = 'a string that goes on; end do                          COL00090
     &; end do'                                                         COL00100
c$       n = n + 0                                                      COL00110
         n = n + len_trim(text)                                         COL00120
      end do; n = n + 1000                                              COL00130
c     visits: 2
c$omp parallel do num_threads(2) reduction(+:n)
	do i = 1, 2; n = n + 1; enddo; n = n + 1                          COL00140
      print 10, n, word                                                 COL00150
   10 format(i6, 7h don't!, 2a4)                                        COL00160
      end                                                               COL00170
