#pragma once

#include "lodemill/tree/detail/split.hpp"
#include "lodemill/tree/detail/split_scorer.hpp"
#include "lodemill/tree/options.hpp"

namespace lodemill::detail {

/// A node's row counts by category and class. "Missing" counts as the last category.
struct CategoryCounts {
  std::vector<std::uint32_t> keys;  ///< The categories, in ascending order.
  std::vector<Index> counts;        ///< A keys x class slots matrix, in row-major order.

  void clear() {
    keys.clear();
    counts.clear();
  }

  /// The counts of `key`, which is appended if new. Keys must come in ascending order.
  Index* row(std::uint32_t key, Index slots) {
    if (keys.empty() || keys.back() != key) {
      keys.push_back(key);
      counts.resize(counts.size() + slots);
    }
    return counts.data() + counts.size() - slots;
  }

  void add(const NodeClasses& classes, std::span<const Entry> entries) {
    for_each_run(entries, [&](std::span<const Entry> run) {
      classes.count(run, row(run.front().key, classes.size()));
    });
  }
};

/// Finds the best split of a node by a categorical attribute.
///
/// With two classes and a convex criterion, the best subset is a prefix of the categories sorted by
/// one class's proportion (Breiman and others, 1984). Otherwise all subsets are tried up to
/// `exhaustive_limit` categories, and beyond that the prefixes of each class's order. The best
/// score is then corrected for the number of subsets, so that many categories are no advantage.
class CategorySearch {
 public:
  static constexpr Index exhaustive_limit = 12;

  CategorySearch(const TreeOptions& options, const NodeClasses& classes,
                 const CategoryCounts& table, SplitScorer& scorer)
      : options_{options}, classes_{classes}, table_{table}, scorer_{scorer} {}

  /// Replaces `best` by this attribute's best split, if that beats it.
  void improve(std::int32_t attribute, Candidate& best) {
    if (size() < 2) return;
    const bool prefix_is_best =
        classes_.size() == 2 && options_.min_leaf == 1 && options_.criterion.convex();
    if (options_.category_split == CategorySplit::multiway) {
      try_multiway();
    } else if (!prefix_is_best && size() <= exhaustive_limit) {
      try_all_subsets();
    } else {
      for (Index slot = classes_.size() == 2 ? 1 : 0; slot < classes_.size(); ++slot)
        try_prefixes(slot);
    }
    if (split_.branches == 0) return;
    split_.attribute = attribute;
    split_.score -= noise_share() *
                    options_.criterion.correction(
                        classes_, options_.category_split == CategorySplit::multiway ? 2 : size(),
                        split_.branches);
    if (split_.beats(best.split)) adopt(best);
  }

 private:
  [[nodiscard]] Index size() const { return std::ssize(table_.keys); }
  [[nodiscard]] const Index* counts(Index i) const {
    return table_.counts.data() + i * classes_.size();
  }

  /// The variance of the classes within categories, as a share of that in the node: only this much
  /// can mislead the search. It is drawn towards 1 where few rows share a category.
  [[nodiscard, gnu::noinline]] double noise_share() const {
    const auto impurity = [&](const Index* own) {
      Index rows = 0;
      double squares = 0;
      for (Index slot = 0; slot < classes_.size(); ++slot) {
        rows += own[slot];
        squares += static_cast<double>(own[slot]) * static_cast<double>(own[slot]);
      }
      return static_cast<double>(rows) - squares / static_cast<double>(rows);
    };
    double within = 0;
    for (Index i = 0; i < size(); ++i) within += impurity(counts(i));
    const auto rows = static_cast<double>(classes_.total_rows());
    const auto categories = static_cast<double>(size());
    const double prior = categories / 4;
    return (within * (rows - 1) / impurity(classes_.rows().data()) + prior) /
           (rows - categories + prior);
  }

  void add(Index category, Index sign, Index* target) const {
    for (Index slot = 0; slot < classes_.size(); ++slot)
      target[slot] += sign * counts(category)[slot];
  }

  /// Keeps the binary split with the class counts `left` if it is allowed and the best so far.
  bool improves(const std::vector<Index>& left) {
    const Index rows = std::reduce(left.begin(), left.end());
    if (std::min(rows, classes_.total_rows() - rows) < options_.min_leaf) return false;
    const double score = scorer_.binary(classes_, left.data());
    if (!(score > split_.score)) return false;
    split_ = {.score = score, .branches = 2};
    return true;
  }

  /// In Gray code order, so that each subset differs from the last by one category.
  void try_all_subsets() {
    std::vector<Index> left(classes_.size());
    unsigned best = 0;
    for (unsigned step = 1; step < 1U << (size() - 1); ++step) {
      const unsigned subset = step ^ (step >> 1U);
      const int changed = std::countr_zero(step);
      add(changed, (subset >> changed & 1U) != 0 ? 1 : -1, left.data());
      if (improves(left)) best = subset;
    }
    for (Index i = 0; i < size(); ++i)
      branch_of_.push_back(static_cast<std::int32_t>(best >> i & 1U));
  }

  void try_prefixes(Index slot) {
    std::vector<double> shares(size());
    for (Index i = 0; i < size(); ++i) {
      double weight = 0;
      for (Index other = 0; other < classes_.size(); ++other) {
        // Weights do not change the order for two classes, and integer counts keep ties exact.
        const double unit = classes_.size() == 2 ? 1 : classes_.weights()[other];
        weight += unit * static_cast<double>(counts(i)[other]);
      }
      shares[i] = static_cast<double>(counts(i)[slot]) / weight;
    }
    std::vector<Index> order(size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](Index i) { return std::pair{shares[i], i}; });

    std::vector<Index> left(classes_.size());
    Index best = 0;
    for (Index length = 1; length < size(); ++length) {
      add(order[length - 1], 1, left.data());
      if (improves(left)) best = length;
    }
    if (best == 0) return;
    branch_of_.resize(size());
    for (Index i = 0; i < size(); ++i) branch_of_[order[i]] = std::int32_t{i >= best};
  }

  /// Rare categories share a branch with the missing values. If that is still too small, it joins
  /// the smallest other one.
  void try_multiway() {
    branch_of_.assign(size(), -1);
    std::vector<Index> sizes;
    Index pooled = 0;
    for (Index i = 0; i < size(); ++i) {
      const Index rows = std::reduce(counts(i), counts(i + 1));
      if (rows < options_.min_leaf || table_.keys[i] == missing_key) {
        pooled += rows;
      } else {
        branch_of_[i] = static_cast<std::int32_t>(sizes.size());
        sizes.push_back(rows);
      }
    }
    const Index branches = std::ssize(sizes) + Index{pooled >= options_.min_leaf};
    if (branches < 2) return;
    const Index pool = branches > std::ssize(sizes)
                           ? branches - 1
                           : std::ranges::min_element(sizes) - sizes.begin();
    std::ranges::replace(branch_of_, -1, static_cast<std::int32_t>(pool));
    std::vector<Index> cells(branches * classes_.size());
    for (Index i = 0; i < size(); ++i) add(i, 1, cells.data() + branch_of_[i] * classes_.size());
    split_ = {.score = scorer_(classes_, cells), .branches = static_cast<std::int32_t>(branches)};
  }

  /// Writes the split to `best`. In a binary split, the first category takes branch 0.
  void adopt(Candidate& best) const {
    best.split = split_;
    best.routes.clear();
    const std::int32_t swap = split_.branches == 2 ? branch_of_.front() : 0;
    for (Index i = 0; i < size(); ++i) {
      if (table_.keys[i] == missing_key) {
        best.split.missing_branch = branch_of_[i] ^ swap;
      } else {
        best.routes.push_back({table_.keys[i], branch_of_[i] ^ swap});
      }
    }
  }

  const TreeOptions& options_;
  const NodeClasses& classes_;
  const CategoryCounts& table_;
  SplitScorer& scorer_;
  Split split_;
  std::vector<std::int32_t> branch_of_;
};

}  // namespace lodemill::detail
