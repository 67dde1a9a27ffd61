#pragma once

#include "lodemill/core/random.hpp"

namespace lodemill::detail {

/// Reorders `keys` as `std::nth_element` does, and calls `swap(i, j)` with each exchange. It is
/// quickselect with a partition that has no branch, which makes it twice as fast.
template <class Swap>
void select_nth(std::span<double> keys, Index nth, Swap swap) {
  Random random{default_seed, nth};
  for (Range open{0, std::ssize(keys)}; open.size() > 1 && open.begin <= nth;) {
    const auto partition = [&](auto goes_first) {
      Index cut = open.begin;
      for (Index i = open.begin; i < open.end; ++i) {
        const double key = keys[i];
        keys[i] = std::exchange(keys[cut], key);
        swap(i, cut);
        cut += Index{goes_first(key)};
      }
      return cut;
    };
    const auto draw = [&] { return keys[open.begin + random.below(open.size())]; };
    const auto [low, high] = std::minmax({draw(), draw()});
    const double pivot = std::min(std::max(draw(), low), high);
    const Index cut = partition([&](double key) { return key < pivot; });
    if (cut == open.begin) {
      open.begin = partition([&](double key) { return !(pivot < key); });
    } else {
      (cut <= nth ? open.begin : open.end) = cut;
    }
  }
}

/// The value that would be at `nth` if the `values` were sorted. It reorders them.
inline double nth_smallest(std::span<double> values, std::size_t nth) {
  select_nth(values, static_cast<Index>(nth), [](Index /*i*/, Index /*j*/) {});
  return values[nth];
}

}  // namespace lodemill::detail
