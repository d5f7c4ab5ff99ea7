program region
  implicit none
  integer, parameter :: trips = 20000, batches = 21
  integer(8) :: start, finish, rate
  real(8) :: times(batches)
  integer :: batch, trip

  do batch = 1, batches
    call system_clock(start, rate)
    do trip = 1, trips
      !$pomp inst begin(empty)
      !$pomp inst end(empty)
    end do
    call system_clock(finish)
    times(batch) = (finish - start) * 1d9 / rate / trips
  end do
  print *, minval(times, mask=[(2 * count(times <= times(batch)) > batches, batch = 1, batches)])
end program
