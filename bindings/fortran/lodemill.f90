module lodemill_floats
  use lodemill_handles
  use lodemill_interfaces, only: wp => c_float, real_type => type_float, predict_row => c_predict_one_float
  implicit none
  include 'reals.inc'
end module

module lodemill_doubles
  use lodemill_handles
  use lodemill_interfaces, only: wp => c_double, real_type => type_double, predict_row => c_predict_one
  implicit none
  include 'reals.inc'
end module

!> lodemill for Fortran 2008. See docs/fortran.md.
module lodemill
  use lodemill_handles, only: lodemill_context, lodemill_model, lodemill_learner, lodemill_version, &
                              lodemill_create, lodemill_create_serial, lodemill_save, lodemill_load, lodemill_copy, &
                              lodemill_free, lodemill_outputs, lodemill_probabilities, lodemill_decision_values, &
                              lodemill_spread, lodemill_novelty, lodemill_jacobians
  use lodemill_floats
  use lodemill_doubles
  implicit none
end module
