// A second unit with all of the library: a function that is not inline would not link.

#include <lodemill/lodemill.hpp>
