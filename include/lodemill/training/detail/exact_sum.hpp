#pragma once

#include "lodemill/core/detail/fixed_point.hpp"
#include "lodemill/parallel/reductions.hpp"

namespace lodemill::detail {

/// The largest magnitude of `term(i)` for i below each rank's `count`. Collective.
template <class Term>
double largest_term(const Communicator& ranks, Index count, Term term) {
  double largest = 0;
  for (Index i = 0; i < count; ++i) largest = std::max(largest, std::abs(term(i)));
  return all_reduce<Maximum>(ranks, largest);
}

/// The sum of `term(i)` for i below each rank's `count`, with the same bits however the ranks
/// divide them. Collective.
template <class Term>
double exact_sum(const Communicator& ranks, Index count, Term term) {
  const Index total = all_reduce<Sum>(ranks, count);
  const double scale = fixed_point_scale(total, largest_term(ranks, count, term));
  const double fine = fixed_point_scale(total, 1);
  WideSum sum;
  for (Index i = 0; i < count; ++i) sum.add(term(i) * scale, fine);
  std::array parts{sum.whole, sum.fraction};
  all_reduce<Sum>(ranks, parts);
  return WideSum{parts[0], parts[1]}.value(fine) / scale;
}

}  // namespace lodemill::detail
