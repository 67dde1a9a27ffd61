! The procedures that take arrays of reals. A module includes them for the kind wp, whose
! lodemill_type is real_type, and whose function for one row is predict_row.
  private
  public :: lodemill_train, lodemill_add, lodemill_predict, lodemill_jacobian, lodemill_jvp, lodemill_vjp, lodemill_get

  interface lodemill_train
    module procedure train_labels, train_target, train_targets, train_features
  end interface
  interface lodemill_add
    module procedure add_labels, add_target, add_targets, add_features
  end interface
  interface lodemill_predict
    module procedure predict_labels, predict_target, predict_targets, row_label, row_number, row_numbers
  end interface
  interface lodemill_jacobian
    module procedure row_jacobian
  end interface
  interface lodemill_jvp
    module procedure jvp
  end interface
  interface lodemill_vjp
    module procedure vjp
  end interface
  interface lodemill_get
    module procedure get_number, get_vector, get_matrix
  end interface

contains

  !> A view of an array or a section of one, whose rows run along dimension dim.
  type(array) function matrix(values, dim)
    real(wp), target :: values(:, :)
    integer, intent(in), optional :: dim
    type(c_ptr) :: first, down, across
    first = c_null_ptr
    if (size(values) > 0) first = c_loc(values(1, 1))
    down = first
    across = first
    if (size(values) > 0) down = c_loc(values(min(2, size(values, 1)), 1))
    if (size(values) > 0) across = c_loc(values(1, min(2, size(values, 2))))
    matrix = array_at(first, down, across, shape(values, c_int64_t), real_type, storage_size(values)/8, dim)
  end function

  !> A view of a vector as one column, or no columns if it is absent.
  type(array) function column(values)
    real(wp), target, optional :: values(:)
    column = array(type=real_type, columns=merge(1, 0, present(values)))
    if (.not. present(values)) return
    if (size(values) == 0) return
    column = array_at(c_loc(values(1)), c_loc(values(min(2, size(values)))), c_loc(values(1)), &
                      [size(values, kind=c_int64_t), 1_c_int64_t], real_type, storage_size(values)/8)
  end function

  subroutine train_labels(model, context, method, x, y, options, names, weights, dim, stat, errmsg)
    type(lodemill_model), intent(inout) :: model
    type(lodemill_context), intent(in) :: context
    character(*), intent(in) :: method
    real(wp), intent(in), target :: x(:, :)
    integer, intent(in), target :: y(:)
    character(*), intent(in), optional :: options, names
    real(wp), intent(in), target, optional :: weights(:)
    integer, intent(in), optional :: dim
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(train_on(model, context, method, options, &
                           data_of(matrix(x, dim), integer_column(y), column(weights), names)), stat, errmsg)
  end subroutine

  subroutine add_labels(learner, x, y, names, weights, dim, stat, errmsg)
    type(lodemill_learner), intent(inout) :: learner
    real(wp), intent(in), target :: x(:, :)
    integer, intent(in), target :: y(:)
    character(*), intent(in), optional :: names
    real(wp), intent(in), target, optional :: weights(:)
    integer, intent(in), optional :: dim
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(add_to(learner, data_of(matrix(x, dim), integer_column(y), column(weights), names)), stat, errmsg)
  end subroutine

  subroutine train_target(model, context, method, x, y, options, names, weights, dim, stat, errmsg)
    type(lodemill_model), intent(inout) :: model
    type(lodemill_context), intent(in) :: context
    character(*), intent(in) :: method
    real(wp), intent(in), target :: x(:, :)
    real(wp), intent(in), target :: y(:)
    character(*), intent(in), optional :: options, names
    real(wp), intent(in), target, optional :: weights(:)
    integer, intent(in), optional :: dim
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(train_on(model, context, method, options, &
                           data_of(matrix(x, dim), column(y), column(weights), names)), stat, errmsg)
  end subroutine

  subroutine add_target(learner, x, y, names, weights, dim, stat, errmsg)
    type(lodemill_learner), intent(inout) :: learner
    real(wp), intent(in), target :: x(:, :)
    real(wp), intent(in), target :: y(:)
    character(*), intent(in), optional :: names
    real(wp), intent(in), target, optional :: weights(:)
    integer, intent(in), optional :: dim
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(add_to(learner, data_of(matrix(x, dim), column(y), column(weights), names)), stat, errmsg)
  end subroutine

  subroutine train_targets(model, context, method, x, y, options, names, weights, dim, stat, errmsg)
    type(lodemill_model), intent(inout) :: model
    type(lodemill_context), intent(in) :: context
    character(*), intent(in) :: method
    real(wp), intent(in), target :: x(:, :)
    real(wp), intent(in), target :: y(:, :)
    character(*), intent(in), optional :: options, names
    real(wp), intent(in), target, optional :: weights(:)
    integer, intent(in), optional :: dim
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(train_on(model, context, method, options, &
                           data_of(matrix(x, dim), matrix(y, dim), column(weights), names)), stat, errmsg)
  end subroutine

  subroutine add_targets(learner, x, y, names, weights, dim, stat, errmsg)
    type(lodemill_learner), intent(inout) :: learner
    real(wp), intent(in), target :: x(:, :)
    real(wp), intent(in), target :: y(:, :)
    character(*), intent(in), optional :: names
    real(wp), intent(in), target, optional :: weights(:)
    integer, intent(in), optional :: dim
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(add_to(learner, data_of(matrix(x, dim), matrix(y, dim), column(weights), names)), stat, errmsg)
  end subroutine

  subroutine train_features(model, context, method, x, options, names, weights, dim, stat, errmsg)
    type(lodemill_model), intent(inout) :: model
    type(lodemill_context), intent(in) :: context
    character(*), intent(in) :: method
    real(wp), intent(in), target :: x(:, :)
    character(*), intent(in), optional :: options, names
    real(wp), intent(in), target, optional :: weights(:)
    integer, intent(in), optional :: dim
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(train_on(model, context, method, options, &
                           data_of(matrix(x, dim), array(), column(weights), names)), stat, errmsg)
  end subroutine

  subroutine add_features(learner, x, names, weights, dim, stat, errmsg)
    type(lodemill_learner), intent(inout) :: learner
    real(wp), intent(in), target :: x(:, :)
    character(*), intent(in), optional :: names
    real(wp), intent(in), target, optional :: weights(:)
    integer, intent(in), optional :: dim
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(add_to(learner, data_of(matrix(x, dim), array(), column(weights), names)), stat, errmsg)
  end subroutine

  subroutine predict_labels(model, x, y, threads, dim, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    real(wp), intent(in), target :: x(:, :)
    integer, intent(out), target :: y(:)
    integer, intent(in), optional :: threads, dim
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_predict(model%handle, lodemill_labels, matrix(x, dim), integer_column(y), &
                            given_or(threads, 1)), stat, errmsg)
  end subroutine

  subroutine predict_target(model, x, y, what, threads, dim, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    real(wp), intent(in), target :: x(:, :)
    real(wp), intent(out), target :: y(:)
    integer, intent(in), optional :: what, threads, dim
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_predict(model%handle, given_or(what, lodemill_outputs), matrix(x, dim), column(y), &
                            given_or(threads, 1)), stat, errmsg)
  end subroutine

  subroutine predict_targets(model, x, y, what, threads, dim, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    real(wp), intent(in), target :: x(:, :)
    real(wp), intent(out), target :: y(:, :)
    integer, intent(in), optional :: what, threads, dim
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_predict(model%handle, given_or(what, lodemill_outputs), matrix(x, dim), matrix(y, dim), &
                            given_or(threads, 1)), stat, errmsg)
  end subroutine

  subroutine jvp(model, x, v, y, threads, dim, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    real(wp), intent(in), target :: x(:, :), v(:, :)
    real(wp), intent(out), target :: y(:, :)
    integer, intent(in), optional :: threads, dim
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_jacobian_product(model%handle, 0, matrix(x, dim), matrix(v, dim), matrix(y, dim), &
                                     given_or(threads, 1)), stat, errmsg)
  end subroutine

  subroutine vjp(model, x, v, y, threads, dim, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    real(wp), intent(in), target :: x(:, :), v(:, :)
    real(wp), intent(out), target :: y(:, :)
    integer, intent(in), optional :: threads, dim
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_jacobian_product(model%handle, 1, matrix(x, dim), matrix(v, dim), matrix(y, dim), &
                                     given_or(threads, 1)), stat, errmsg)
  end subroutine

  subroutine row_numbers(model, x, y, what, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    real(wp), intent(in) :: x(:)
    real(wp), intent(out) :: y(:)
    integer, intent(in), optional :: what
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(predict_row(model%handle, given_or(what, lodemill_outputs), x, size(x, kind=c_int64_t), &
                              y, size(y, kind=c_int64_t)), stat, errmsg)
  end subroutine

  subroutine row_number(model, x, y, what, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    real(wp), intent(in) :: x(:)
    real(wp), intent(out) :: y
    integer, intent(in), optional :: what
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(wp) :: one(1)
    call row_numbers(model, x, one, what, stat, errmsg)
    y = one(1)
  end subroutine

  subroutine row_label(model, x, y, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    real(wp), intent(in) :: x(:)
    integer, intent(out) :: y
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(c_double) :: row(size(x)), label(1)  ! A float cannot hold every label.
    row = real(x, c_double)
    label = 0
    call conclude(c_predict_one(model%handle, lodemill_labels, row, size(x, kind=c_int64_t), label, 1_c_int64_t), stat, errmsg)
    y = int(label(1))
  end subroutine

  !> j(k, i) is the derivative of output k by feature i.
  subroutine row_jacobian(model, x, j, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    real(wp), intent(in) :: x(:)
    real(wp), intent(out) :: j(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(wp) :: by_outputs(size(j, 2), size(j, 1))
    integer(c_int) :: status
    status = predict_row(model%handle, lodemill_jacobians, x, size(x, kind=c_int64_t), by_outputs, &
                         merge(size(j, kind=c_int64_t), 0_c_int64_t, size(j, 2) == size(x)))
    if (status == 0) j = transpose(by_outputs)
    call conclude(status, stat, errmsg)
  end subroutine

  subroutine get_number(model, name, value, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    character(*), intent(in) :: name
    real(wp), intent(out), target :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_get(model%handle, terminated(name), array(c_loc(value), real_type, 1, 1)), stat, errmsg)
  end subroutine

  subroutine get_vector(model, name, value, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    character(*), intent(in) :: name
    real(wp), allocatable, intent(out) :: value(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(wp), allocatable :: values(:, :)
    call get_matrix(model, name, values, stat, errmsg)
    if (allocated(values)) value = pack(values, .true.)
  end subroutine

  subroutine get_matrix(model, name, value, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    character(*), intent(in) :: name
    real(wp), allocatable, intent(out), target :: value(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t) :: rows, columns
    integer(c_int) :: status
    status = c_get_shape(model%handle, terminated(name), rows, columns)
    if (status == 0) allocate (value(rows, columns))
    if (status == 0) status = c_get(model%handle, terminated(name), matrix(value))
    call conclude(status, stat, errmsg)
  end subroutine
