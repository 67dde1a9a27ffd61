!> The types of the module lodemill, and those of its procedures that take no arrays of reals.
module lodemill_handles
  use, intrinsic :: iso_fortran_env, only: error_unit
  use lodemill_interfaces
  implicit none

  !> The ranks and threads that a collective call runs on. Until it is created, it is one process.
  type :: lodemill_context
    type(c_ptr) :: handle = c_null_ptr
  end type

  !> A trained model of any kind. An assignment gives it a second name; see lodemill_copy.
  type :: lodemill_model
    type(c_ptr) :: handle = c_null_ptr
    logical :: owned = .false.
  end type

  !> Learns from rows as they arrive. Once it is trained, its model can predict.
  type :: lodemill_learner
    type(c_ptr) :: handle = c_null_ptr
    type(lodemill_model) :: model
    logical :: trained = .false.
  end type

  !> By the standard, this is the same type as that of the module mpi_f08.
  type, bind(c) :: MPI_Comm
    integer(c_int) :: MPI_VAL
  end type

  !> What to predict for each row.
  integer, parameter :: lodemill_labels = 0, lodemill_outputs = 1, lodemill_probabilities = 2, &
                        lodemill_decision_values = 3, lodemill_spread = 4, lodemill_novelty = 5, &
                        lodemill_jacobians = 6

  interface lodemill_create
    module procedure create_by_integer, create_by_type, create_learner
  end interface
  interface lodemill_train
    module procedure train_learner
  end interface
  interface lodemill_save
    module procedure save_model, save_learner
  end interface
  interface lodemill_load
    module procedure load_model, load_learner
  end interface
  interface lodemill_get
    module procedure get_text, get_integer, get_integers
  end interface
  interface lodemill_free
    module procedure free_context, free_model, free_learner
  end interface

contains

  function lodemill_version() result(version)
    character(:), allocatable :: version
    version = string_at(c_version(), c_strlen(c_version()))
  end function

  function string_at(text, length) result(string)
    type(c_ptr), intent(in) :: text
    integer(c_size_t), intent(in) :: length
    character(:), allocatable :: string
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(text, letters, [length])
    allocate (character(length) :: string)
    string = transfer(letters, string)
  end function

  !> An optional text as a string of C.
  function terminated(text) result(string)
    character(*), intent(in), optional :: text
    character(:, kind=c_char), allocatable :: string
    string = c_null_char
    if (present(text)) string = trim(text)//c_null_char
  end function

  integer(c_int) function given_or(number, otherwise)
    integer, intent(in), optional :: number
    integer, intent(in) :: otherwise
    given_or = otherwise
    if (present(number)) given_or = number
  end function

  !> As Fortran's own statements do, a failure stops the program unless stat is present.
  subroutine conclude(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(stat)) stat = status
    if (status == 0) return
    if (present(errmsg)) errmsg = string_at(c_last_error(), c_strlen(c_last_error()))
    if (present(stat)) return
    write (error_unit, '(2a)') 'lodemill: ', string_at(c_last_error(), c_strlen(c_last_error()))
    error stop 1
  end subroutine

  !> The array that has these extents, and these addresses of its first element and of the next ones
  !> down and across. Its rows run along dimension dim.
  type(array) function array_at(first, down, across, extents, type, bytes, dim)
    type(c_ptr), intent(in) :: first, down, across
    integer(c_int64_t), intent(in) :: extents(2)
    integer, intent(in) :: type, bytes
    integer, intent(in), optional :: dim
    integer(c_int64_t) :: steps(2)
    steps = ([transfer(down, 0_c_intptr_t), transfer(across, 0_c_intptr_t)] - transfer(first, 0_c_intptr_t))/bytes
    where (extents <= 1) steps = 1
    array_at = array(first, type, extents(1), extents(2), steps(1), steps(2))
    if (given_or(dim, 1) == 2) array_at = array(first, type, extents(2), extents(1), steps(2), steps(1))
    if (all(given_or(dim, 1) /= [1, 2])) array_at%rows = -1  ! The library refuses that.
  end function

  type(array) function integer_column(values)
    integer(c_int), target :: values(:)
    integer_column = array(type=type_int32, columns=1)
    if (size(values) == 0) return
    integer_column = array_at(c_loc(values(1)), c_loc(values(min(2, size(values)))), c_loc(values(1)), &
                              [size(values, kind=c_int64_t), 1_c_int64_t], type_int32, 4)
  end function

  !> A new lodemill_data. An array that has no columns is left out.
  type(c_ptr) function data_of(x, y, weights, names)
    type(array), intent(in) :: x, y, weights
    character(*), intent(in), optional :: names
    data_of = c_data_create()
    call c_data_add_features(data_of, x)
    if (y%columns > 0 .and. y%type == type_int32) call c_data_set_labels(data_of, y)
    if (y%columns > 0 .and. y%type /= type_int32) call c_data_set_targets(data_of, y)
    if (weights%columns > 0) call c_data_set_weights(data_of, weights)
    call c_data_describe(data_of, terminated(names))
  end function

  !> Trains on the data, and frees it.
  integer(c_int) function train_on(model, context, method, options, data) result(status)
    type(lodemill_model), intent(inout) :: model
    type(lodemill_context), intent(in) :: context
    character(*), intent(in) :: method
    character(*), intent(in), optional :: options
    type(c_ptr), intent(in) :: data
    type(c_ptr) :: handle
    status = c_train(context%handle, terminated(method), terminated(options), data, handle)
    call c_data_free(data)
    if (status == 0) call adopt(model, handle)
  end function

  !> Adds the data, and frees it.
  integer(c_int) function add_to(learner, data) result(status)
    type(lodemill_learner), intent(in) :: learner
    type(c_ptr), intent(in) :: data
    status = c_learner_add(learner%handle, data)
    call c_data_free(data)
  end function

  subroutine adopt(model, handle)
    type(lodemill_model), intent(inout) :: model
    type(c_ptr), intent(in) :: handle
    call free_model(model)
    model = lodemill_model(handle, .true.)
  end subroutine

  subroutine look_at_model(learner)
    type(lodemill_learner), intent(inout) :: learner
    learner%model = lodemill_model(c_learner_model(learner%handle), .false.)
    learner%trained = c_associated(learner%model%handle)
  end subroutine

  subroutine lodemill_create_serial(context, threads, stat, errmsg)
    type(lodemill_context), intent(inout) :: context
    integer, intent(in), optional :: threads
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call free_context(context)
    call conclude(c_context_create_serial(given_or(threads, 0), context%handle), stat, errmsg)
  end subroutine

  subroutine create_by_integer(context, comm, threads, stat, errmsg)
    type(lodemill_context), intent(inout) :: context
    integer, intent(in) :: comm
    integer, intent(in), optional :: threads
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call free_context(context)
    call conclude(c_context_create_fortran(comm, given_or(threads, 0), context%handle), stat, errmsg)
  end subroutine

  subroutine create_by_type(context, comm, threads, stat, errmsg)
    type(lodemill_context), intent(inout) :: context
    type(MPI_Comm), intent(in) :: comm
    integer, intent(in), optional :: threads
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call create_by_integer(context, comm%MPI_VAL, threads, stat, errmsg)
  end subroutine

  subroutine create_learner(learner, context, method, options, stat, errmsg)
    type(lodemill_learner), intent(inout) :: learner
    type(lodemill_context), intent(in) :: context
    character(*), intent(in) :: method
    character(*), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call free_learner(learner)
    call conclude(c_learner_create(context%handle, terminated(method), terminated(options), learner%handle), stat, errmsg)
    call look_at_model(learner)
  end subroutine

  subroutine train_learner(learner, steps, stat, errmsg)
    type(lodemill_learner), intent(inout) :: learner
    integer, intent(in) :: steps
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_learner_train(learner%handle, int(steps, c_int64_t)), stat, errmsg)
    call look_at_model(learner)
  end subroutine

  subroutine save_model(model, path, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_save(model%handle, terminated(path)), stat, errmsg)
  end subroutine

  subroutine save_learner(learner, path, stat, errmsg)
    type(lodemill_learner), intent(in) :: learner
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_learner_save(learner%handle, terminated(path)), stat, errmsg)
  end subroutine

  subroutine load_model(model, path, stat, errmsg)
    type(lodemill_model), intent(inout) :: model
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: handle
    call conclude(c_load(terminated(path), handle), stat, errmsg)
    if (c_associated(handle)) call adopt(model, handle)
  end subroutine

  subroutine lodemill_copy(model, copy, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    type(lodemill_model), intent(inout) :: copy
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: handle
    call conclude(c_model_copy(model%handle, handle), stat, errmsg)
    if (c_associated(handle)) call adopt(copy, handle)
  end subroutine

  subroutine load_learner(learner, path, stat, errmsg)
    type(lodemill_learner), intent(inout) :: learner
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_learner_restore(learner%handle, terminated(path)), stat, errmsg)
    call look_at_model(learner)
  end subroutine

  subroutine get_text(model, name, value, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    character(*), intent(in) :: name
    character(:), allocatable, intent(out) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: text
    integer(c_int64_t) :: length
    integer(c_int) :: status
    status = c_get_text(model%handle, terminated(name), text, length)
    if (status == 0) value = string_at(text, int(length, c_size_t))
    call conclude(status, stat, errmsg)
  end subroutine

  subroutine get_integer(model, name, value, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    character(*), intent(in) :: name
    integer, intent(out), target :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_get(model%handle, terminated(name), array(c_loc(value), type_int32, 1, 1)), stat, errmsg)
  end subroutine

  subroutine get_integers(model, name, value, stat, errmsg)
    type(lodemill_model), intent(in) :: model
    character(*), intent(in) :: name
    integer, allocatable, intent(out), target :: value(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t) :: rows, columns
    integer(c_int) :: status
    status = c_get_shape(model%handle, terminated(name), rows, columns)
    if (status == 0) allocate (value(rows))
    if (status == 0) status = c_get(model%handle, terminated(name), integer_column(value))
    call conclude(status, stat, errmsg)
  end subroutine

  subroutine free_context(context)
    type(lodemill_context), intent(inout) :: context
    call c_context_free(context%handle)
    context = lodemill_context()
  end subroutine

  subroutine free_model(model)
    type(lodemill_model), intent(inout) :: model
    if (model%owned) call c_model_free(model%handle)
    model = lodemill_model()
  end subroutine

  subroutine free_learner(learner)
    type(lodemill_learner), intent(inout) :: learner
    call c_learner_free(learner%handle)
    learner%handle = c_null_ptr
    call look_at_model(learner)
  end subroutine
end module
