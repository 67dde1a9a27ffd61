// A second unit with all of the library: a function that is not inline would not link.

#include <lodemill/lodemill.hpp>

lodemill::Dataset training_rows() { return lodemill::agrawal({0, 5000}); }
