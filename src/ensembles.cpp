// Random forests and gradient boosting, for `lodemill::compiled`.

#include "lodemill/tree/detail/boosting_impl.hpp"
#include "lodemill/tree/detail/forest_impl.hpp"
