#pragma once

#include "lodemill/tree/criteria.hpp"
#include "lodemill/tree/detail/node_classes.hpp"

namespace lodemill::detail {

/// Computes the exact score that ranks splits. It is compiled once and works from integer counts,
/// so equal counts give bit-identical scores on every rank and thread.
class SplitScorer {
 public:
  using Score = double (*)(const void*, const Contingency&);

  SplitScorer(Score score, const void* criterion) : score_{score}, criterion_{criterion} {}

  /// `counts` has the rows of each class in each branch.
  [[gnu::noinline]] double operator()(const NodeClasses& classes, std::span<const Index> counts) {
    const Index branches = std::ssize(counts) / classes.size();
    cells_.resize(counts.size());
    for (Index cell = 0; cell < std::ssize(counts);) {
      for (const double weight : classes.weights()) {
        cells_[cell] = weight * static_cast<double>(counts[cell]);
        ++cell;
      }
    }
    return score_(criterion_, {cells_, classes.totals(), branches});
  }

  /// The score of a binary split, given the rows of each class in its left branch.
  double binary(const NodeClasses& classes, const Index* left) {
    counts_.resize(2 * classes.size());
    for (Index slot = 0; slot < classes.size(); ++slot) {
      counts_[slot] = left[slot];
      counts_[classes.size() + slot] = classes.rows()[slot] - left[slot];
    }
    return (*this)(classes, counts_);
  }

 private:
  Score score_;
  const void* criterion_;
  std::vector<Index> counts_;
  std::vector<double> cells_;
};

}  // namespace lodemill::detail
