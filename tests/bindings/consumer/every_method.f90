! See every_method.cpp. It also checks each way to predict, and has an integer communicator.
program every_method
  use, intrinsic :: iso_fortran_env, only: real32, real64
  use mpi
  use lodemill
  implicit none

  character(*), parameter :: points = 'columns=a,b,c', classes = points//' label=y', reals = points//' target=z'
  type(lodemill_context) :: context
  type(lodemill_model) :: model
  real(real64) :: table(5, 1200)
  real(real64), allocatable :: x(:, :), z(:)
  integer, allocatable :: y(:)
  integer :: rank, ranks, own, provided, unit, stat
  character(200) :: message

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, stat)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, stat)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, stat)
  open (newunit=unit, file='rows.bin', access='stream', action='read')
  read (unit) table
  own = 1200/ranks
  x = transpose(table(:3, rank*own + 1:rank*own + own))
  y = nint(table(4, rank*own + 1:rank*own + own))
  z = table(5, rank*own + 1:rank*own + own)

  call lodemill_create(context, MPI_COMM_WORLD)
  call lodemill_train(model, context, 'tree', x, y, 'criterion=entropy', classes)
  call keep('tree')
  call check_classifier()
  call lodemill_train(model, context, 'forest', x, z, 'trees=5', reals)
  call keep('forest')
  call lodemill_train(model, context, 'boost', table(:3, rank*own + 1:rank*own + own), y, 'trees=5 rate=0.3', classes, dim=2)
  call keep('boost')
  call lodemill_train(model, context, 'svm', x, y, names=classes)
  call keep('svm')
  call lodemill_train(model, context, 'sgd', x, y, names=classes)
  call keep('sgd')
  call lodemill_train(model, context, 'bp', x, z, 'hidden=8,4 epochs=3', reals)
  call keep('bp')
  call check_network()
  call lodemill_train(model, context, 'cluster', x, names=points)
  call keep('cluster')
  call lodemill_train(model, context, 'dbscan', x, 'radius=0.5', points)
  call keep('dbscan')
  call lodemill_train(model, context, 'som', x, 'map=3x4', points)
  call keep('som')
  call check_map()

  z = merge(-1, 1, rank == ranks - 1)
  call lodemill_train(model, context, 'tree', x, y, weights=z, stat=stat, errmsg=message)
  if (stat /= 0) print '(2a)', 'failed: ', trim(message)
  call lodemill_free(model)
  call lodemill_free(context)
  call MPI_Finalize(stat)

contains

  subroutine keep(name)
    character(*), intent(in) :: name
    if (rank == 0) call lodemill_save(model, name//'.json')
  end subroutine

  subroutine check_classifier()
    integer :: labels(own), backwards(own), label
    real(real32) :: shares(2, own)
    call lodemill_predict(model, x, labels)
    call lodemill_predict(model, x(own:1:-1, :), backwards)
    call lodemill_predict(model, x(7, :), label)
    call lodemill_predict(model, real(transpose(x), real32), shares, what=lodemill_probabilities, dim=2)
    if (count(labels == y) < 0.9*own .or. label /= labels(7)) error stop 'labels'
    if (any(backwards /= labels(own:1:-1))) error stop 'a reversed section'
    if (any(maxloc(shares, 1) - 1 /= labels)) error stop 'probabilities'
    call lodemill_predict(model, x(:0, :), labels(:0))
    call lodemill_predict(model, x(:, :2), labels, stat=stat)
    if (stat == 0) error stop 'too few columns'
  end subroutine

  subroutine check_network()
    real(real64) :: outputs(own), one, slopes(1, 3), forward(own, 1), backward(own, 3), transposed(3, 1)
    type(lodemill_model) :: copy
    call lodemill_predict(model, x, outputs)
    call lodemill_jacobian(model, x(7, :), slopes)
    call lodemill_jvp(model, x, x, forward)
    call lodemill_vjp(model, x, x(:, 1:1), backward)
    call lodemill_jacobian(model, x(7, :), transposed, stat)
    if (stat == 0) error stop 'a transposed Jacobian'
    call lodemill_copy(model, copy)
    call lodemill_free(model)
    call lodemill_predict(copy, x(7, :), one)
    if (one /= outputs(7)) error stop 'one row'
    if (abs(forward(7, 1) - sum(slopes(1, :)*x(7, :))) > 1e-4) error stop 'jvp'
    if (any(abs(backward(7, :) - slopes(1, :)*x(7, 1)) > 1e-4)) error stop 'vjp'
  end subroutine

  subroutine check_map()
    real(real64), allocatable :: codebook(:, :)
    integer, allocatable :: units(:)
    integer :: rows
    character(:), allocatable :: kind
    call lodemill_get(model, 'codebook', codebook)
    call lodemill_get(model, 'labels', units)
    call lodemill_get(model, 'rows', rows)
    call lodemill_get(model, 'kind', kind)
    if (any(shape(codebook) /= [12, 3]) .or. size(units) /= own .or. rows /= 1200 .or. kind /= 'som') error stop 'get'
  end subroutine
end program
