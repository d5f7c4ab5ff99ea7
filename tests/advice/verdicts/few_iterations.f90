program p
  use iso_c_binding
  interface
    subroutine usleep(n) bind(c)
      import
      integer(c_int), value :: n
    end subroutine
  end interface
  !$omp parallel do schedule(dynamic)
  do k = 1, 3
    do j = 1, 4
      call usleep(100000)
    end do
  end do
end program
