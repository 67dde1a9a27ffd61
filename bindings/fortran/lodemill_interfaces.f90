!> The functions of lodemill.h that the module lodemill calls.
module lodemill_interfaces
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: type_float = 0, type_double = 1, type_int32 = 2, type_int64 = 3

  type, bind(c) :: array
    type(c_ptr) :: data = c_null_ptr
    integer(c_int) :: type = type_double
    integer(c_int64_t) :: rows = 0, columns = 0, row_step = 1, column_step = 1
  end type

  interface
    type(c_ptr) function c_last_error() bind(c, name="lodemill_last_error")
      import
    end function

    type(c_ptr) function c_version() bind(c, name="lodemill_version")
      import
    end function

    type(c_ptr) function c_data_create() bind(c, name="lodemill_data_create")
      import
    end function

    subroutine c_data_free(data) bind(c, name="lodemill_data_free")
      import
      type(c_ptr), value :: data
    end subroutine

    subroutine c_data_add_features(data, x) bind(c, name="lodemill_data_add_features")
      import
      type(c_ptr), value :: data
      type(array), value :: x
    end subroutine

    subroutine c_data_set_labels(data, labels) bind(c, name="lodemill_data_set_labels")
      import
      type(c_ptr), value :: data
      type(array), value :: labels
    end subroutine

    subroutine c_data_set_targets(data, targets) bind(c, name="lodemill_data_set_targets")
      import
      type(c_ptr), value :: data
      type(array), value :: targets
    end subroutine

    subroutine c_data_set_weights(data, weights) bind(c, name="lodemill_data_set_weights")
      import
      type(c_ptr), value :: data
      type(array), value :: weights
    end subroutine

    subroutine c_data_describe(data, options) bind(c, name="lodemill_data_describe")
      import
      type(c_ptr), value :: data
      character(kind=c_char), intent(in) :: options(*)
    end subroutine

    subroutine c_model_free(model) bind(c, name="lodemill_model_free")
      import
      type(c_ptr), value :: model
    end subroutine

    integer(c_int) function c_model_copy(model, copy) bind(c, name="lodemill_model_copy")
      import
      type(c_ptr), value :: model
      type(c_ptr), intent(out) :: copy
    end function

    integer(c_int) function c_load(path, model) bind(c, name="lodemill_load")
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), intent(out) :: model
    end function

    integer(c_int) function c_save(model, path) bind(c, name="lodemill_save")
      import
      type(c_ptr), value :: model
      character(kind=c_char), intent(in) :: path(*)
    end function

    integer(c_int) function c_predict(model, what, x, results, threads) &
        bind(c, name="lodemill_predict")
      import
      type(c_ptr), value :: model
      integer(c_int), value :: what
      type(array), value :: x
      type(array), value :: results
      integer(c_int), value :: threads
    end function

    integer(c_int) function c_predict_one(model, what, row, width, results, count) &
        bind(c, name="lodemill_predict_one")
      import
      type(c_ptr), value :: model
      integer(c_int), value :: what
      real(c_double), intent(in) :: row(*)
      integer(c_int64_t), value :: width
      real(c_double), intent(out) :: results(*)
      integer(c_int64_t), value :: count
    end function

    integer(c_int) function c_predict_one_float(model, what, row, width, results, count) &
        bind(c, name="lodemill_predict_one_float")
      import
      type(c_ptr), value :: model
      integer(c_int), value :: what
      real(c_float), intent(in) :: row(*)
      integer(c_int64_t), value :: width
      real(c_float), intent(out) :: results(*)
      integer(c_int64_t), value :: count
    end function

    integer(c_int) function c_jacobian_product(model, transposed, x, vectors, results, threads) &
        bind(c, name="lodemill_jacobian_product")
      import
      type(c_ptr), value :: model
      integer(c_int), value :: transposed
      type(array), value :: x
      type(array), value :: vectors
      type(array), value :: results
      integer(c_int), value :: threads
    end function

    integer(c_int) function c_get_shape(model, name, rows, columns) &
        bind(c, name="lodemill_get_shape")
      import
      type(c_ptr), value :: model
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), intent(out) :: rows
      integer(c_int64_t), intent(out) :: columns
    end function

    integer(c_int) function c_get(model, name, values) bind(c, name="lodemill_get")
      import
      type(c_ptr), value :: model
      character(kind=c_char), intent(in) :: name(*)
      type(array), value :: values
    end function

    integer(c_int) function c_get_text(model, name, text, length) &
        bind(c, name="lodemill_get_text")
      import
      type(c_ptr), value :: model
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(out) :: text
      integer(c_int64_t), intent(out) :: length
    end function

    integer(c_int) function c_context_create_fortran(communicator, threads, context) &
        bind(c, name="lodemill_context_create_fortran")
      import
      integer(c_int), value :: communicator
      integer(c_int), value :: threads
      type(c_ptr), intent(out) :: context
    end function

    integer(c_int) function c_context_create_serial(threads, context) &
        bind(c, name="lodemill_context_create_serial")
      import
      integer(c_int), value :: threads
      type(c_ptr), intent(out) :: context
    end function

    subroutine c_context_free(context) bind(c, name="lodemill_context_free")
      import
      type(c_ptr), value :: context
    end subroutine

    integer(c_int) function c_train(context, method, options, data, model) &
        bind(c, name="lodemill_train")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: method(*)
      character(kind=c_char), intent(in) :: options(*)
      type(c_ptr), value :: data
      type(c_ptr), intent(out) :: model
    end function

    integer(c_int) function c_learner_create(context, method, options, learner) &
        bind(c, name="lodemill_learner_create")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: method(*)
      character(kind=c_char), intent(in) :: options(*)
      type(c_ptr), intent(out) :: learner
    end function

    integer(c_int) function c_learner_add(learner, data) bind(c, name="lodemill_learner_add")
      import
      type(c_ptr), value :: learner
      type(c_ptr), value :: data
    end function

    integer(c_int) function c_learner_train(learner, steps) &
        bind(c, name="lodemill_learner_train")
      import
      type(c_ptr), value :: learner
      integer(c_int64_t), value :: steps
    end function

    integer(c_int) function c_learner_save(learner, path) &
        bind(c, name="lodemill_learner_save")
      import
      type(c_ptr), value :: learner
      character(kind=c_char), intent(in) :: path(*)
    end function

    integer(c_int) function c_learner_restore(learner, path) &
        bind(c, name="lodemill_learner_restore")
      import
      type(c_ptr), value :: learner
      character(kind=c_char), intent(in) :: path(*)
    end function

    subroutine c_learner_free(learner) bind(c, name="lodemill_learner_free")
      import
      type(c_ptr), value :: learner
    end subroutine

    type(c_ptr) function c_learner_model(learner) bind(c, name="lodemill_learner_model")
      import
      type(c_ptr), value :: learner
    end function

    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface
end module
