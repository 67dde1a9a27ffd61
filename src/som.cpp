// The self-organising map, for `lodemill::compiled`.

#include "lodemill/som/detail/online_impl.hpp"
#include "lodemill/som/detail/training_impl.hpp"
