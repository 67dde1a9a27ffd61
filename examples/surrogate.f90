! Cells heat up over time, and a network learns their reaction rate as the run goes on. A cell takes
! the network's rate where its novelty allows, and else the exact one, which the network then learns.
!
!     mpifort surrogate.f90 $(pkg-config --cflags --libs lodemill-fortran) -o surrogate
!     mpirun -n 2 ./surrogate
program surrogate
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use lodemill
  implicit none

  integer, parameter :: cells = 500
  type(lodemill_context) :: context
  type(lodemill_learner) :: learner
  real(real64) :: state(cells, 2), rate(cells), novelty(cells), slopes(1, 2)
  integer, allocatable :: novel(:)
  integer :: rank, provided, step, i

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call lodemill_create(context, MPI_COMM_WORLD)
  call lodemill_create(learner, context, 'bp', 'hidden=32,32 activation=silu target_scale=log')

  do step = 1, 60
    call random_number(state)
    state(:, 1) = 800 + 200*state(:, 1) + 20*min(step, 40) + rank  ! The temperature.
    state(:, 2) = 0.1_real64 + state(:, 2)                         ! The fuel.

    novelty = 2
    if (learner%trained) then
      call lodemill_predict(learner%model, state, rate)
      call lodemill_predict(learner%model, state, novelty, what=lodemill_novelty)
    end if
    novel = pack([(i, i=1, cells)], novelty > 1)
    rate(novel) = exact_rate(state(novel, 1), state(novel, 2))

    call lodemill_add(learner, state(novel, :), rate(novel))
    call lodemill_train(learner, 100)
  end do

  call lodemill_jacobian(learner%model, state(1, :), slopes)
  if (rank == 0) then
    print '(a, i0, a, i0, a)', 'In the last step, ', size(novel), ' of ', cells, ' cells needed the exact rate.'
    print '(a, f5.3)', 'The mean relative error was ', sum(abs(rate/exact_rate(state(:, 1), state(:, 2)) - 1))/cells
    print '(a, es9.2)', 'The first rate rises per kelvin by ', slopes(1, 1)
  end if
  call lodemill_free(learner)
  call lodemill_free(context)
  call MPI_Finalize()

contains

  elemental real(real64) function exact_rate(temperature, fuel)
    real(real64), intent(in) :: temperature, fuel
    exact_rate = 1e9_real64*fuel*exp(-15000/temperature)
  end function
end program
