#pragma once

#include "lodemill/tree/model.hpp"

namespace lodemill {

/// An SVG picture of the largest splits of a tree, cut to about `leaves` leaves. Beside each
/// branch, a bar shows its training rows by class.
LODEMILL_API std::string plot(const TreeModel& model, Index leaves = 24);

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/plot/detail/tree_impl.hpp"
#endif
