#pragma once

#include "lodemill/core/detail/permutation.hpp"
#include "lodemill/parallel/reductions.hpp"

namespace lodemill::detail {

/// Assigns rows to `folds` folds, so that each gets an even share of every stratum.
/// `stratum_of(row)` is below `strata`. The result depends on the `seed` and the global order of
/// the rows alone. Collective.
template <class StratumOf>
std::vector<std::int32_t> stratified_folds(const Communicator& ranks, Index rows, Index strata,
                                           StratumOf stratum_of, Index folds, std::uint64_t seed) {
  std::vector<Index> places(strata);
  for (Index row = 0; row < rows; ++row) ++places[stratum_of(row)];
  auto starts = places;
  exclusive_scan<Sum>(ranks, places);
  all_reduce<Sum>(ranks, starts);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), Index{0});
  // In the order of the strata, each run of `folds` rows gets all folds in a random order.
  std::vector<std::int32_t> result(rows);
  for (Index row = 0; row < rows; ++row) {
    const Index stratum = stratum_of(row);
    const Index place = starts[stratum] + places[stratum]++;
    result[row] = static_cast<std::int32_t>(
        permuted(place % folds, folds, Random{seed, place / folds}.bits()));
  }
  return result;
}

}  // namespace lodemill::detail
