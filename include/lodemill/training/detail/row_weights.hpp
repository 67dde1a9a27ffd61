#pragma once

#include "lodemill/data/detail/row_filter.hpp"
#include "lodemill/training/detail/exact_sum.hpp"

namespace lodemill::detail {

/// Whether the rows have weights. Throws if only some ranks' have. Collective.
inline bool has_weights(const Communicator& ranks, const Dataset& data) {
  const bool weighted = any_of(ranks, data.weights.size() > 0);
  if (weighted && data.weights.size() != data.rows())
    fail("some ranks have row `weights`, and others have not");
  return weighted;
}

/// Checks the weights, leaves out the rows of weight 0, and scales the rest to a mean of 1. Equal
/// weights become none. Collective.
inline Dataset with_unit_mean_weights(const Communicator& ranks, Dataset data) {
  if (!has_weights(ranks, data)) return data;
  std::vector<char> kept(data.rows());
  data.weights.for_each({0, data.rows()}, [&](Index row, double weight) {
    if (!(weight >= 0) || std::isinf(weight))
      fail("row ", row, " of rank ", ranks.rank(), " has the weight ", weight,
           "; a weight must be finite, and at least 0");
    kept[row] = char{weight > 0};
  });
  if (std::ranges::count(kept, 0) > 0) data = RowFilter{kept}(std::move(data), ranks.storage());
  const Values given = std::exchange(data.weights, {});
  const double largest = largest_term(ranks, given.size(), [&](Index i) { return given[i]; });
  if (largest == 0) fail("all rows have the weight zero");
  const auto relative = [&](Index i) { return given[i] / largest; };
  if (largest_term(ranks, given.size(), [&](Index i) { return 1 - relative(i); }) == 0) return data;
  const double mean = exact_sum(ranks, given.size(), relative) /
                      static_cast<double>(all_reduce<Sum>(ranks, given.size()));
  Buffer<float> weights(given.size());
  for (Index i = 0; i < given.size(); ++i)
    weights[i] = static_cast<float>(std::max(relative(i) / mean, 1e-30));
  data.weights = std::move(weights);
  return data;
}

}  // namespace lodemill::detail
