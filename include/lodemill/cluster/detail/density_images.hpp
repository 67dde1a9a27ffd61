#pragma once

#include "lodemill/cluster/density.hpp"

namespace lodemill::detail {

/// Writes the `density` at some points to `results`, given `value(point, column)` in the data's
/// units. `evaluate(value, results)` gives the sum of the hats at any points.
template <class Value, class Evaluate>
void sum_over_images(const Density& density, Value value, Evaluate evaluate,
                     std::span<double> results) {
  const Periods& periods = density.periods();
  if (!periods.any()) return evaluate(value, results);
  const Index width = std::ssize(density.bounds());
  std::ranges::fill(results, 0);
  for (Index point = 0; point < std::ssize(results);) {
    std::vector<double> images;
    std::vector<Index> origins;
    for (; point < std::ssize(results) && origins.size() < 1 << 16; ++point) {
      const Index first = std::ssize(origins);
      origins.push_back(point);
      for (Index i = 0; i < width; ++i) images.push_back(periods.wrap(i, value(point, i)));
      for (Index i = 0; i < width; ++i) {
        const double own = images[first * width + i];
        const double other = own + (2 * own < periods[i] ? periods[i] : -periods[i]);
        if (periods[i] == 0 || other <= density.bounds()[i].low ||
            other >= density.bounds()[i].high)
          continue;
        for (Index image = first, end = std::ssize(origins); image < end; ++image) {
          origins.push_back(point);
          for (Index j = 0; j < width; ++j)
            images.push_back(j == i ? other : double{images[image * width + j]});
        }
      }
    }
    std::vector<double> terms(origins.size());
    evaluate([&](Index image, Index column) { return images[image * width + column]; },
             std::span{terms});
    for (std::size_t image = 0; image < terms.size(); ++image)
      results[origins[image]] += terms[image];
  }
}

}  // namespace lodemill::detail
