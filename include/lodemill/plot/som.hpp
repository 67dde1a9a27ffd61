#pragma once

#include "lodemill/som/model.hpp"

namespace lodemill {

/// An SVG picture of the U-matrix, dark where neighbours differ. The area of a dot shows a unit's
/// hits, and its colour any label.
LODEMILL_API std::string plot(const SomModel& model);

/// An SVG picture of the SOM's component planes, for the first 64 features. Each has a colour bar
/// in the units of the data, whose end is an arrowhead if outliers lie beyond it.
LODEMILL_API std::string plot_planes(const SomModel& model);

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/plot/detail/som_impl.hpp"
#endif
