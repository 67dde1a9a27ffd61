#pragma once

#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// The gain of a split of rows that have a weight w and a vector of responses y: real targets,
/// class indicators or gradients.
///
/// A cell holds the fixed-point sums W of w and S of w y over some rows, in that order. A leaf is
/// worth |S|^2 / (W + penalty), and a split gains what its two sides are worth beyond their parent.
/// That is the decrease of the squared error, of the Gini impurity, or of boosting's objective.
class SplitStatistic {
 public:
  /// Selects the node with this cell.
  void select(std::span<const Index> totals, double penalty = 0) {
    const auto weight = static_cast<double>(totals[0]);
    penalty_ = penalty;
    weight_ = weight + 2 * penalty;
    means_.resize(totals.size() - 1);
    penalty_cost_ = 0;
    for (std::size_t k = 0; k < means_.size(); ++k) {
      const auto sum = static_cast<double>(totals[k + 1]);
      means_[k] = sum / weight_;
      penalty_cost_ += sum * means_[k] * penalty / (weight + penalty);
    }
  }

  [[nodiscard]] Index outputs() const { return std::ssize(means_); }

  /// By how much a cell's sum exceeds its share of the node's.
  [[nodiscard]] double surplus(const Index* cell, Index output) const {
    return static_cast<double>(cell[output + 1]) - means_[output] * static_cast<double>(cell[0]);
  }

  /// The gain, given the cell of the left side. Both sides must have weight. Never inlined, so that
  /// equal cells give equal bits wherever a split is searched.
  [[nodiscard, gnu::noinline]] double gain(const Index* left) const {
    const double own = static_cast<double>(left[0]) + penalty_;
    return squares(left, own) * weight_ / (own * (weight_ - own)) - penalty_cost_;
  }

  /// Rules out, without a division, splits whose gain is below a `cutoff`. It never rules out one
  /// that reaches it.
  struct Screen {
    const SplitStatistic& statistic;
    double factor;
    double penalty = statistic.penalty_;
    double weight = statistic.weight_;
    double mean = statistic.means_[0];

    [[nodiscard]] bool may_reach(const Index* left) const {
      const double own = static_cast<double>(left[0]) + penalty;
      return statistic.squares(left, own) >= factor * own * (weight - own);
    }

    /// For one output.
    [[nodiscard]] bool may_reach(Index left_weight, Index left_sum) const {
      const double own = static_cast<double>(left_weight) + penalty;
      const double gap = static_cast<double>(left_sum) - mean * own;
      return gap * gap >= factor * own * (weight - own);
    }

    void raise(double cutoff) { factor = statistic.screen(cutoff).factor; }
  };

  [[nodiscard]] Screen screen(double cutoff) const {
    return {*this, (std::max(cutoff, 0.0) + penalty_cost_) * (1 - 1e-4) / weight_};
  }

 private:
  [[nodiscard]] double squares(const Index* left, double own) const {
    double sum = 0;
    for (std::size_t k = 0; k < means_.size(); ++k) {
      const double gap = static_cast<double>(left[k + 1]) - means_[k] * own;
      sum += gap * gap;
    }
    return sum;
  }

  std::vector<double> means_;
  double weight_ = 0;  // The weight of both sides, each with the penalty.
  double penalty_ = 0;
  double penalty_cost_ = 0;  // What the penalty on a second leaf costs.
};

/// Sorts categories so that good splits are prefixes of their order.
class CategoryOrder {
 public:
  /// Returns the indices of `cells` by rising mean response. With one output the best subset is
  /// then a prefix (Fisher, 1958); several are projected on their first principal component. A
  /// `prior` weight draws each mean towards the node's.
  [[gnu::noinline]] std::span<const std::pair<double, Index>> operator()(
      const SplitStatistic& statistic, std::span<const Index* const> cells, double prior) {
    const Index outputs = statistic.outputs();
    const auto project = [&](const Index* cell) {
      double sum = 0;
      for (Index k = 0; k < outputs; ++k) sum += axis_[k] * statistic.surplus(cell, k);
      return sum / std::max(1.0, static_cast<double>(cell[0]) + prior);
    };
    axis_.resize(outputs);
    for (Index k = 0; k < outputs; ++k) axis_[k] = 1 / static_cast<double>(k + 1);
    order_.resize(cells.size());
    for (int round = outputs == 1 ? 0 : 4;; --round) {
      for (Index i = 0; i < std::ssize(cells); ++i) order_[i] = {project(cells[i]), i};
      if (round == 0) break;
      double largest = 1e-300;
      for (Index k = 0; k < outputs; ++k) {
        axis_[k] = 0;
        for (const auto& [place, i] : order_) axis_[k] += place * statistic.surplus(cells[i], k);
        largest = std::max(largest, std::abs(axis_[k]));
      }
      for (double& part : axis_) part /= largest;
    }
    std::ranges::sort(order_);
    return order_;
  }

 private:
  std::vector<double> axis_;
  std::vector<std::pair<double, Index>> order_;
};

/// Adds the cell `terms` to `sums`, or subtracts it.
inline void add_cell(const Index* terms, std::span<Index> sums, Index sign = 1) {
  for (Index& sum : sums) sum += sign * *terms++;
}

}  // namespace lodemill::detail
