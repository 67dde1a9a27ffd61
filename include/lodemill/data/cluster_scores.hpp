#pragma once

#include "lodemill/data/classes.hpp"

namespace lodemill {
/// How well clusters agree with known classes. On both sides, -1 is noise.
class ClusterScores {
 public:
  /// How many rows have each pair of a class and a cluster.
  using Counts = std::map<std::pair<Label, Label>, Index>;

  ClusterScores() = default;
  explicit ClusterScores(Counts counts) : counts_{std::move(counts)} {}

  LODEMILL_API ClusterScores(std::span<const Label> classes, std::span<const Label> clusters);

  [[nodiscard]] const Counts& counts() const { return counts_; }

  /// The fraction of the rows that are right under the best one-to-one matching of clusters to
  /// classes. Noise matches only noise.
  [[nodiscard]] LODEMILL_API double hit_rate() const;

  /// The adjusted Rand index (Hubert and Arabie, 1985), with noise as one more group: 1 if the
  /// groups are the same, and about 0 for chance.
  [[nodiscard]] LODEMILL_API double adjusted_rand_index() const;

 private:
  Counts counts_;
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/data/detail/scores_impl.hpp"
#endif
