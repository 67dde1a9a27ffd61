// The linear methods, for `lodemill::compiled`.

#include "lodemill/linear/detail/online_impl.hpp"
#include "lodemill/linear/detail/sgd_impl.hpp"
#include "lodemill/linear/detail/svm_impl.hpp"
