! See bindings.cpp.
!
!     bench-fortran ROWS
program bindings
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use lodemill
  implicit none

  type(lodemill_context) :: context
  type(lodemill_model) :: tree
  real, allocatable :: x(:, :)
  real :: shares(2)
  integer, allocatable :: y(:), labels(:)
  integer(int64) :: bytes, start, now, rate
  integer :: unit, work, run, row
  real(real64) :: best
  character(4096) :: path

  call get_command_argument(1, path)
  open (newunit=unit, file=trim(path), access='stream', action='read')
  inquire (unit, size=bytes)
  allocate (x(10, bytes/40), labels(bytes/40))
  read (unit) x
  y = merge(1, 0, x(1, :)*x(2, :) > x(3, :))
  call lodemill_create_serial(context, threads=1)
  do work = 1, 3
    best = huge(best)
    do run = 1, 5
      call system_clock(start, rate)
      if (work == 1) call lodemill_train(tree, context, 'tree', x, y, dim=2)
      if (work == 2) call lodemill_predict(tree, x, labels, dim=2)
      do row = 1, merge(size(y), 0, work == 3)
        call lodemill_predict(tree, x(:, row), shares)
      end do
      call system_clock(now)
      best = min(best, real(now - start, real64)/real(rate, real64))
    end do
    print *, best/merge(size(y), 1, work == 3)
  end do
end program
