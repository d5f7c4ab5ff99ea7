! Stommel's model of a wind-driven ocean basin, solved by Jacobi iteration on a five-point stencil:
!
!     psi_xx + psi_yy + alpha psi_x = -gamma sin(pi y),    psi = 0 on the coast of the unit square.
!
! alpha is the Coriolis force's change with latitude over the bottom friction. It pushes the gyre to the
! western coast, as the Gulf Stream is.
!
! Usage: stommel [POINTS [SWEEPS]]
module ocean
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  real(dp), parameter :: pi = 3.14159265358979323846_dp, alpha = 40, gamma = 100

contains

  ! Each field has n by n points of open water, and a ring of coast.
  subroutine set_wind(n, wind)
    integer, intent(in) :: n
    real(dp), intent(inout) :: wind(0:n + 1, 0:n + 1)
    real(dp) :: h
    integer :: j

    h = 1.0_dp / (n + 1)
    !$omp parallel do
    do j = 1, n
      wind(1:n, j) = gamma * sin(pi * j * h)
    end do
  end subroutine

  ! Returns the largest change at any point.
  real(dp) function sweep(n, wind, psi, next) result(change)
    integer, intent(in) :: n
    real(dp), intent(in) :: wind(0:n + 1, 0:n + 1), psi(0:n + 1, 0:n + 1)
    real(dp), intent(inout) :: next(0:n + 1, 0:n + 1)
    real(dp) :: h, east, west
    integer :: i, j

    h = 1.0_dp / (n + 1)
    east = 1 + 0.5_dp * alpha * h
    west = 1 - 0.5_dp * alpha * h
    change = 0
    !$omp parallel do reduction(max: change)
    do j = 1, n
      do i = 1, n
        next(i, j) = 0.25_dp * (east * psi(i + 1, j) + west * psi(i - 1, j) + psi(i, j + 1) + psi(i, j - 1) &
                                + h * h * wind(i, j))
        change = max(change, abs(next(i, j) - psi(i, j)))
      end do
    end do
  end function

  ! The stream function's peak is the gyre's transport.
  real(dp) function transport(n, psi) result(peak)
    integer, intent(in) :: n
    real(dp), intent(in) :: psi(0:n + 1, 0:n + 1)
    real(dp) :: mine
    integer :: j

    peak = 0
    !$omp parallel private(mine)
    mine = 0
    !$omp do
    do j = 1, n
      mine = max(mine, maxval(psi(1:n, j)))
    end do
    !$omp end do nowait
    !$omp critical
    peak = max(peak, mine)
    !$omp end critical
    !$omp end parallel
  end function
end module

program stommel
  use, intrinsic :: iso_fortran_env, only: error_unit
  use ocean
  implicit none
  real(dp), allocatable :: wind(:, :), psi(:, :), next(:, :), old(:, :)
  real(dp) :: change, peak
  integer :: n, sweeps, step

  n = argument(1, default=400)
  sweeps = argument(2, default=2000)
  if (n < 20 .or. sweeps < 1) then
    write (error_unit, '(a)') 'usage: stommel [POINTS [SWEEPS]], with at least 20 points and 1 sweep'
    stop 2
  end if
  allocate (wind(0:n + 1, 0:n + 1), psi(0:n + 1, 0:n + 1), next(0:n + 1, 0:n + 1), source=0.0_dp)

  call set_wind(n, wind)
  change = 0
  !$pomp inst begin(solve)
  do step = 1, sweeps
    change = sweep(n, wind, psi, next)
    call move_alloc(psi, old)
    call move_alloc(next, psi)
    call move_alloc(old, next)
  end do
  !$pomp inst end(solve)
  peak = transport(n, psi)
  print '(5a, i0, a)', 'transport ', decimal(peak), ', last change ', decimal(change), ', after ', sweeps, ' sweeps'

contains

  ! 0 if the argument is no number.
  integer function argument(position, default)
    integer, intent(in) :: position, default
    character(32) :: text
    integer :: status

    argument = default
    if (command_argument_count() < position) return
    call get_command_argument(position, text)
    read (text, *, iostat=status) argument
    if (status /= 0) argument = 0
  end function

  ! f0.6 would drop the zero before the point.
  function decimal(value) result(text)
    real(dp), intent(in) :: value
    character(:), allocatable :: text
    character(24) :: field

    write (field, '(f24.6)') value
    text = trim(adjustl(field))
  end function
end program
