#pragma once

#include "lodemill/tree/detail/category_search.hpp"
#include "lodemill/tree/detail/split_statistic.hpp"

namespace lodemill::detail {

/// Finds the best splits of nodes that have the sums of `RecordTerms`, by trying every cut. Real
/// targets are scored by the `SplitStatistic`, and classes by the criterion on their weights.
class SumSearch {
 public:
  SumSearch(const TreeOptions& options, const RecordTerms& terms, const Numbering& numbering)
      : options_{options},
        terms_{terms},
        unit_weights_(numbering.classes(), 1 / terms.unit),
        weighted_classes_{numbering, unit_weights_},
        scorer_{options.criterion.scorer()} {}

  SumSearch(const SumSearch&) = delete;
  SumSearch& operator=(const SumSearch&) = delete;

  /// Selects the node with these `sums`, which `node` has selected too.
  void select(const NodeClasses& node, std::span<const ClassCount> sums) {
    node_ = &node;
    sums_ = sums;
    outputs_ = regresses() ? terms_.targets : (node.size() - RecordTerms::first_sum) / 2;
    statistic_.select(node.rows().subspan(RecordTerms::weight, 1 + outputs_));
    impurity_ = terms_.impurity(sums);
    floor_ = !regresses() || impurity_ > 0
                 ? -HUGE_VAL
                 : terms_.rounding * static_cast<double>(sums[RecordTerms::weight].rows);
    left_.resize(node.size());
    if (regresses()) return;
    std::vector<ClassCount> weights;
    for (const auto [index, weight] : sums.subspan(RecordTerms::first_sum, outputs_))
      weights.push_back({index - RecordTerms::first_sum, weight});
    weighted_classes_.select(weights);
  }

  /// Replaces `best` by the best of `cuts`, if that beats it.
  void search(const Cuts& cuts, Split& best) {
    if (cuts.entries.empty() || cuts.previous.key == cuts.entries.back().key) return;
    std::ranges::copy(cuts.before, left_.begin());
    terms_.targets == 1 ? scan<true>(cuts, best) : scan<false>(cuts, best);
  }

  /// The same for all attributes in the node's segment of a sparse list.
  void search(SparseKeys keys, std::span<const Entry> entries, Split& best) {
    before_.resize(node_->size());
    while (!entries.empty()) {
      const std::uint32_t last_key = keys.missing(entries.front().key);
      const auto end =
          std::ranges::find_if(entries, [&](Entry entry) { return entry.key > last_key; });
      if (end - entries.begin() >= options_.min_leaf)
        search_sparse_attribute(*node_, keys, {entries.begin(), end}, options_.min_leaf, before_,
                                best, [&](const Cuts& cuts) { search(cuts, best); });
      entries = {end, entries.end()};
    }
  }

  /// Replaces `best` by the best subset of a categorical attribute, if that beats it. See
  /// `CategorySearch` for which are tried, and for the correction.
  void improve(std::int32_t attribute, const CategoryCounts& table, Candidate& best) {
    const Index size = table.size();
    if (size < 2) return;
    const Index slots = node_->size();
    std::vector<Index> cells(size * slots);
    std::vector<const Index*> weighted;
    for (Index i = 0; i < size; ++i) {
      for (const auto [slot, sum] : table.cells(i)) cells[i * slots + slot] = sum;
      weighted.push_back(&cells[i * slots + RecordTerms::weight]);
    }
    std::vector<Index> moves;  // Each moves a category to the other side.
    if (size <= CategorySearch::exhaustive_limit &&
        (terms_.targets != 1 || options_.min_leaf > 1)) {
      for (unsigned step = 1; step < 1U << (size - 1); ++step)
        moves.push_back(std::countr_zero(step));
    } else {
      for (const auto& [place, i] : order_(statistic_, weighted, 0).first(size - 1))
        moves.push_back(i);
    }
    std::vector<std::int32_t> branches(size);
    std::ranges::fill(left_, 0);
    Split split{.score = floor_, .attribute = attribute};
    Index made = 0;
    for (Index i = 0; i < std::ssize(moves); ++i) {
      add_cell(&cells[moves[i] * slots], left_, (branches[moves[i]] ^= 1) == 1 ? 1 : -1);
      if (!allows(left_[RecordTerms::rows])) continue;
      if (const double own = score(); own > split.score)
        std::tie(split.score, split.branches, made) = std::tuple{own, 2, i + 1};
    }
    split.score -= correction(weighted);
    if (made == 0 || !split.beats(best.split)) return;
    for (const Index undone : std::span{moves}.subspan(made)) branches[undone] ^= 1;
    best = categorical_candidate(split, table, branches);
  }

 private:
  [[nodiscard]] bool regresses() const { return terms_.targets > 0; }
  [[nodiscard]] bool allows(Index rows) const {
    return std::min(rows, node_->total_rows() - rows) >= options_.min_leaf;
  }

  double score() {
    return regresses() ? statistic_.gain(&left_[RecordTerms::weight])
                       : scorer_.binary(weighted_classes_, &left_[RecordTerms::first_sum]);
  }

  template <bool Single>
  void scan(const Cuts& cuts, Split& best) {
    Index* const left = &left_[RecordTerms::weight];
    const bool screens = screens_;
    const double to_gain = regresses() ? 1 : terms_.unit;
    auto screen = statistic_.screen(screens ? std::max(best.score, floor_) * to_gain : 0);
    Index rows = left_[RecordTerms::rows];
    Index weight = left[0];
    Index sum = left[1];
    Entry below = cuts.previous;
    for (const Entry& above : cuts.entries) {
      __builtin_prefetch(terms_.of(std::min(&above + 16, &cuts.entries.back())->record));
      const bool may_win = Single ? screen.may_reach(weight, sum)
                                  : below.key != above.key && (!screens || screen.may_reach(left));
      if (may_win && below.key != above.key && allows(rows)) {
        if constexpr (Single) std::tie(left[0], left[1]) = std::pair{weight, sum};
        const Split split{score(), cuts.attribute, 2, cuts.missing_branch, below, above};
        if (split.score > floor_ && split.beats(best)) {
          best = split;
          if (screens) screen.raise(split.score * to_gain);
        }
      }
      const Index* const own = terms_.of(above.record);
      if constexpr (Single) {
        weight += own[0];
        sum += own[1];
      } else {
        add_cell(own, std::span(left, 1 + terms_.targets));
        if (!regresses()) left[1 + node_->slot_of(above)] += own[0];
      }
      ++rows;
      below = above;
    }
  }

  /// What the best of the subsets of categories with these `cells` would gain by chance.
  [[nodiscard, gnu::noinline]] double correction(std::span<const Index* const> cells) const {
    if (impurity_ <= 0) return 0;
    double between = 0;
    for (const Index* const cell : cells) {
      for (Index k = 0; k < outputs_; ++k)
        between += statistic_.surplus(cell, k) * statistic_.surplus(cell, k) /
                   static_cast<double>(cell[0]);
    }
    const double rows = terms_.effective_rows(sums_);
    const double share =
        noise_share(std::max(0.0, 1 - between / impurity_), rows, std::ssize(cells));
    if (regresses()) return share * impurity_ / rows * chance_gain(std::ssize(cells), 2, 1);
    return share * options_.criterion.correction(weighted_classes_, std::ssize(cells), 2) *
           static_cast<double>(sums_[RecordTerms::weight].rows) / rows;
  }

  const TreeOptions& options_;
  const RecordTerms& terms_;
  // Whether the statistic ranks the splits, as it does for the Gini impurity.
  bool screens_ = regresses() || options_.criterion.is<Gini>();
  std::vector<double> unit_weights_;
  NodeClasses weighted_classes_;  // The node's classes, with fixed-point weights in place of rows.
  SplitScorer scorer_;
  SplitStatistic statistic_;
  CategoryOrder order_;
  const NodeClasses* node_ = nullptr;
  std::span<const ClassCount> sums_;
  Index outputs_ = 0;
  double impurity_ = 0;
  double floor_ = 0;  // A split must score above this.
  std::vector<Index> left_;
  std::vector<Index> before_;
};

}  // namespace lodemill::detail
