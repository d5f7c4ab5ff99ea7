! User regions with names that need quoting, and one that is left early.
program regions
  implicit none
  integer :: i, n
  n = 0
  do i = 1, 3
    ! visits: 3
    !$pomp inst begin("it's a name so long that its descriptor cannot fit on one line of source, whatever the form")
    if (i == 2) then
      !$pomp inst altend("it's a name so long that its descriptor cannot fit on one line of source, whatever the form")
      cycle
    end if
    n = n + i
    !$pomp inst end("it's a name so long that its descriptor cannot fit on one line of source, whatever the form")
  end do
  print *, n
end program
