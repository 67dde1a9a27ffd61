#pragma once

#include "lodemill/tree/detail/binned_tree.hpp"
#include "lodemill/tree/detail/split_statistic.hpp"
#include "lodemill/tree/detail/tries.hpp"

namespace lodemill::detail {

/// The constraints and the regularisation of a node's split, in the fixed-point units of its cells.
struct SplitParameters {
  double penalty = 0;    ///< The L2 penalty on a leaf's value.
  Index min_weight = 1;  ///< The minimum weight of each side.
  double min_gain = 0;
  double noise = 0;  ///< The mean gain of a random split, which scales `chance_gain`.
  double prior = 0;  ///< See `CategoryOrder`.
};

/// A split, and the score that ranks it: its gain, less what a categorical split gains by chance.
struct ScoredSplit : BinSplit {
  double score = -HUGE_VAL;

  [[nodiscard]] bool found() const { return score > -HUGE_VAL; }
};

/// Finds the best split of a node from its histograms, which have a cell for each bin.
class BinSearch {
 public:
  /// Selects the node with this cell, and forgets the `best` split.
  void select(std::span<const Index> totals, const SplitParameters& parameters) {
    statistic_.select(totals, parameters.penalty);
    parameters_ = parameters;
    weight_ = totals[0];
    left_.resize(totals.size());
    best = {};
  }

  /// Replaces `best` by the column's best split, if that scores higher. `bins` rise from 1, and
  /// include all that are not empty.
  void improve(Index column, bool categorical, const Index* cells,
               std::span<const std::uint8_t> bins) {
    if (categorical) return search_subsets(column, cells, bins);
    const bool any_missing = !is_empty(cells);
    for (const bool missing_left : {false, true}) {
      if (missing_left && !any_missing) break;
      for (std::size_t i = 0; i < left_.size(); ++i) left_[i] = missing_left ? cells[i] : 0;
      const Cut cut = left_.size() == 2 ? scan<true>(cells, bins) : scan<false>(cells, bins);
      if (cut.place < 0) continue;
      // The threshold lies midway to the next bin that has rows.
      Index next = cut.place + 1;
      while (next < std::ssize(bins) && is_empty(cells + bins[next] * width())) ++next;
      const Index last_left =
          next < std::ssize(bins) ? (bins[cut.place] + bins[next] - 1) / 2 : 255;
      const bool missing_right = any_missing ? !missing_left : 2 * cut.weight < weight_;
      best = {{BinTest::threshold(column, last_left, missing_right), {}, cut.gain}, cut.gain};
    }
  }

  ScoredSplit best;

 private:
  /// A split after the bin at some `place`, with the `weight` on its left.
  struct Cut {
    Index place = -1;
    Index weight = 0;
    double gain = 0;
  };

  [[nodiscard]] Index width() const { return std::ssize(left_); }
  [[nodiscard]] bool is_empty(const Index* cell) const { return (cell[0] | cell[1]) == 0; }
  [[nodiscard]] bool allows(Index weight) const {
    return weight >= parameters_.min_weight && weight_ - weight >= parameters_.min_weight;
  }

  template <bool Single>
  Cut scan(const Index* cells, std::span<const std::uint8_t> bins) {
    Cut cut{.gain = std::max(best.score, parameters_.min_gain)};
    auto screen = statistic_.screen(cut.gain);
    Index weight = left_[0];
    Index sum = left_[1];
    for (Index i = 0; i < std::ssize(bins); ++i) {
      if constexpr (Single) {
        weight += cells[2 * bins[i]];
        sum += cells[2 * bins[i] + 1];
        if (!screen.may_reach(weight, sum)) [[likely]]
          continue;
        left_[0] = weight;
        left_[1] = sum;
      } else {
        add_cell(cells + bins[i] * width(), left_);
        if (!screen.may_reach(left_.data())) continue;
      }
      if (weight_ - left_[0] < parameters_.min_weight) break;
      if (left_[0] < parameters_.min_weight) continue;
      if (const double gain = statistic_.gain(left_.data()); gain > cut.gain) {
        cut = {i, left_[0], gain};
        screen.raise(gain);
      }
    }
    return cut;
  }

  void search_subsets(Index column, const Index* cells, std::span<const std::uint8_t> bins) {
    present_.clear();
    if (!is_empty(cells)) present_.push_back(cells);
    for (const Index bin : bins) {
      if (!is_empty(cells + bin * width())) present_.push_back(cells + bin * width());
    }
    const auto order = order_(statistic_, present_, parameters_.prior);
    std::ranges::fill(left_, 0);
    Cut cut{.gain = parameters_.min_gain};
    for (Index i = 0; i + 1 < std::ssize(order); ++i) {
      add_cell(present_[order[i].second], left_);
      if (!allows(left_[0])) continue;
      if (const double gain = statistic_.gain(left_.data()); gain > cut.gain)
        cut = {i, left_[0], gain};
    }
    // On pure noise, the best subset gains about half of the bound that `chance_gain` gives.
    const double score = cut.gain - parameters_.noise * chance_gain(std::ssize(order), 2, 1) / 2;
    if (cut.place < 0 || !(score > best.score)) return;
    // Categories that the node lacks go with the missing values, and those with the heavier side.
    const auto bin_of = [&](Index i) { return (present_[order[i].second] - cells) / width(); };
    bool others_left = 2 * cut.weight >= weight_;
    for (Index i = 0; i < std::ssize(order); ++i)
      others_left = bin_of(i) == 0 ? i <= cut.place : others_left;
    best = {{BinTest::subset(column), {}, cut.gain}, score};
    for (Index i = 0; i < std::ssize(order); ++i) {
      if ((i <= cut.place) != others_left) best.set.add(bin_of(i));
    }
  }

  SplitStatistic statistic_;
  SplitParameters parameters_;
  Index weight_ = 0;
  std::vector<Index> left_;
  std::vector<const Index*> present_;
  CategoryOrder order_;
};

}  // namespace lodemill::detail
