// Back-propagation, for `lodemill::compiled`.

#include "lodemill/bp/detail/online_impl.hpp"
#include "lodemill/bp/detail/planner_impl.hpp"
#include "lodemill/bp/detail/training_impl.hpp"
