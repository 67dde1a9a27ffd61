#pragma once

#include "lodemill/tree/detail/category_counts.hpp"
#include "lodemill/tree/detail/split.hpp"
#include "lodemill/tree/detail/split_scorer.hpp"
#include "lodemill/tree/options.hpp"

namespace lodemill::detail {

/// The noise variance of a node as a fraction of its total variance, estimated from the fraction
/// that lies `within` the `categories`. It is shrunk towards 1 where few of the `rows` share a
/// category.
inline double noise_share(double within, double rows, Index categories) {
  const double prior = static_cast<double>(categories) / 4;
  return (within * (rows - 1) + prior) /
         (std::max(0.0, rows - static_cast<double>(categories)) + prior);
}

/// A `split` with the branch of each category of a `table`. In a binary split, the first category
/// takes branch 0.
inline Candidate categorical_candidate(const Split& split, const CategoryCounts& table,
                                       std::span<const std::int32_t> branches) {
  Candidate candidate{split, {}};
  const std::int32_t swap = split.branches == 2 ? branches.front() : 0;
  for (Index i = 0; i < table.size(); ++i) {
    if (table.key(i) == missing_key) {
      candidate.split.missing_branch = branches[i] ^ swap;
    } else {
      candidate.routes.push_back({table.key(i), branches[i] ^ swap});
    }
  }
  return candidate;
}

/// Finds the best split of a node by a categorical attribute.
///
/// With two classes and a convex criterion, the best subset is a prefix of the categories sorted by
/// one class's proportion (Breiman and others, 1984). Otherwise all subsets are tried up to
/// `exhaustive_limit` categories, and beyond that the prefixes of each class's order; with over 8
/// classes, those of the principal component and of the 3 heaviest classes. The best
/// score is then corrected for the number of subsets, so that many categories are no advantage.
class CategorySearch {
 public:
  static constexpr Index exhaustive_limit = 12;

  CategorySearch(const TreeOptions& options, const NodeClasses& classes,
                 const CategoryCounts& table, SearchSpace& space)
      : options_{options}, classes_{classes}, table_{table}, space_{space} {}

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
      try_orders();
    }
    if (split_.branches == 0) return;
    split_.attribute = attribute;
    split_.score -= node_noise_share() *
                    options_.criterion.correction(
                        classes_, options_.category_split == CategorySplit::multiway ? 2 : size(),
                        split_.branches);
    if (split_.beats(best.split)) best = categorical_candidate(split_, table_, branch_of_);
  }

 private:
  [[nodiscard]] Index size() const { return table_.size(); }

  static Index rows_of(std::span<const ClassCount> cells) {
    Index rows = 0;
    for (const ClassCount cell : cells) rows += cell.rows;
    return rows;
  }

  [[nodiscard, gnu::noinline]] double node_noise_share() const {
    const auto impurity = [](const auto& all, auto rows_in) {
      double rows = 0;
      double squares = 0;
      for (const auto& each : all) {
        const auto own = static_cast<double>(std::invoke(rows_in, each));
        rows += own;
        squares += own * own;
      }
      return rows - squares / rows;
    };
    double within = 0;
    for (Index i = 0; i < size(); ++i) within += impurity(table_.cells(i), &ClassCount::rows);
    return noise_share(within / impurity(classes_.rows(), std::identity{}),
                       static_cast<double>(classes_.total_rows()), size());
  }

  static void add(CategoryMove move, Index* counts) {
    for (const auto [slot, rows] : move.cells) counts[slot] += move.sign * rows;
  }

  /// Makes the `moves_` in turn. If a split on the way is the best so far, it returns the number of
  /// moves that give it, and otherwise 0.
  Index try_moves() {
    options_.criterion.screen(classes_, moves_, space_);
    auto& ranges = space_.ranges;
    double reached = split_.score;
    for (Index i = 0, rows = 0; i < std::ssize(moves_); ++i) {
      if (options_.min_leaf > 1) rows += moves_[i].sign * rows_of(moves_[i].cells);
      const bool allowed = options_.min_leaf == 1 ||
                           std::min(rows, classes_.total_rows() - rows) >= options_.min_leaf;
      if (!allowed) ranges[i] = {HUGE_VAL, -HUGE_VAL};
      if (allowed) reached = std::max(reached, ranges[i].low);
    }
    std::ranges::fill(space_.left, 0);
    Index best = 0;
    for (Index i = 0, made = 0; i < std::ssize(moves_); ++i) {
      if (ranges[i].high < std::max(reached, ranges[i].low)) continue;
      while (made <= i) add(moves_[made++], space_.left.data());
      if (const double score = space_.scorer.binary(classes_, space_.left.data());
          score > split_.score) {
        split_ = {.score = score, .branches = 2};
        best = made;
      }
    }
    return best;
  }

  /// In Gray code order, so that each subset differs from the last by one category.
  void try_all_subsets() {
    const auto subset = [](Index step) { return step ^ (step >> 1U); };
    moves_.reserve(Index{1} << (size() - 1));
    for (unsigned step = 1; step < 1U << (size() - 1); ++step) {
      const int changed = std::countr_zero(step);
      moves_.push_back({table_.cells(changed), (subset(step) >> changed & 1) != 0 ? 1 : -1});
    }
    const Index best = subset(try_moves());
    for (Index i = 0; i < size(); ++i)
      branch_of_.push_back(static_cast<std::int32_t>(best >> i & 1));
  }

  void try_orders() {
    std::vector<double> weights(size());
    for (Index i = 0; i < size(); ++i) {
      // Weights do not change the order for two classes, and integer counts keep ties exact.
      for (const auto [slot, rows] : table_.cells(i))
        weights[i] +=
            (classes_.size() == 2 ? 1 : classes_.weights()[slot]) * static_cast<double>(rows);
    }
    std::vector<Index> slots(classes_.size());
    std::iota(slots.begin(), slots.end(), 0);
    if (classes_.size() == 2) slots = {1};
    if (classes_.size() > 8) {
      try_prefixes(principal_scores(table_, classes_, weights));
      std::ranges::partial_sort(slots, slots.begin() + 3, {}, [&](Index slot) {
        return std::pair{-classes_.totals()[slot], slot};
      });
      slots.resize(3);
    }
    std::vector<double> shares(size());
    for (const Index slot : slots) {
      for (Index i = 0; i < size(); ++i) {
        const auto cell = std::ranges::lower_bound(table_.cells(i), slot, {}, &ClassCount::index);
        shares[i] = cell != table_.cells(i).end() && cell->index == slot
                        ? static_cast<double>(cell->rows) / weights[i]
                        : 0;
      }
      try_prefixes(shares);
    }
  }

  /// Sorts the categories by their `places`. Most of those may be 0, and need no sorting.
  void try_prefixes(std::span<const double> places) {
    std::vector<std::pair<double, Index>> order;
    order.reserve(size());
    for (const int sign : {-1, 0, 1}) {
      const Index first = std::ssize(order);
      for (Index i = 0; i < size(); ++i) {
        if (int{places[i] > 0} - int{places[i] < 0} == sign) order.emplace_back(places[i], i);
      }
      if (sign != 0) std::sort(order.begin() + first, order.end());
    }
    moves_.resize(size() - 1);
    for (Index i = 0; i + 1 < size(); ++i) moves_[i] = {table_.cells(order[i].second)};
    const Index best = try_moves();
    if (best == 0) return;
    branch_of_.resize(size());
    for (Index i = 0; i < size(); ++i) branch_of_[order[i].second] = std::int32_t{i >= best};
  }

  /// Rare categories share a branch with the missing values. If that is still too small, it joins
  /// the smallest other one.
  void try_multiway() {
    branch_of_.assign(size(), -1);
    std::vector<Index> sizes;
    Index pooled = 0;
    for (Index i = 0; i < size(); ++i) {
      const Index rows = rows_of(table_.cells(i));
      if (rows < options_.min_leaf || table_.key(i) == missing_key) {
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
    for (Index i = 0; i < size(); ++i)
      add({table_.cells(i)}, cells.data() + branch_of_[i] * classes_.size());
    split_ = {.score = space_.scorer(classes_, cells),
              .branches = static_cast<std::int32_t>(branches)};
  }

  const TreeOptions& options_;
  const NodeClasses& classes_;
  const CategoryCounts& table_;
  SearchSpace& space_;
  std::vector<CategoryMove> moves_;
  Split split_;
  std::vector<std::int32_t> branch_of_;
};

}  // namespace lodemill::detail
