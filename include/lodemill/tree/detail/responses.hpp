#pragma once

#include "lodemill/core/report.hpp"
#include "lodemill/data/detail/value_checks.hpp"
#include "lodemill/training/detail/class_column.hpp"
#include "lodemill/training/detail/unify.hpp"

namespace lodemill::detail {

/// `unify`, after checking the real targets. A row that lacks one is left out if `missing` allows
/// it. Trees use missing features as they are. Collective.
inline Dataset unify_for_trees(const Communicator& ranks, Dataset data, Report& report) {
  data.check();
  if (data.targets.width() != std::ssize(data.schema.targets) && data.rows() > 0)
    fail("the rows lack the target ", quote(data.schema.targets.front()));
  std::vector<char> kept(data.targets.rows(), 1);
  data.targets.for_each({0, data.targets.rows()}, [&](Index row, Index target, double value) {
    if (is_usable(value, 0)) return;
    if (!std::isnan(value) || !drops_unlabelled(data.schema.missing))
      fail("row ", row, " of rank ", ranks.rank(), ", target ", quote(data.schema.targets[target]),
           ": ",
           std::isnan(value) ? "the value is missing; set the `missing` option to drop such rows"
                             : why_unusable(value, false));
    kept[row] = 0;
  });
  const Index lacking = std::ranges::count(kept, 0);
  if (lacking > 0) data = RowFilter{std::move(kept)}(std::move(data), ranks.storage());
  if (const Index all = all_reduce<Sum>(ranks, lacking); all > 0)
    report.notes.push_back(concat(all, " row(s) have no target, and are left out of training"));
  data = unify(ranks, std::move(data));
  data.schema.missing.reset();
  if (data.schema.targets.empty()) return data;
  data.schema.classes = {};
  data.schema.label.clear();
  return data;
}

/// What trees are to predict for this rank's rows, and how much each row counts.
struct Responses {
  /// `data` has passed `unify_for_trees`. Collective.
  Responses(const Communicator& ranks, const Dataset& data, const ClassWeights& given)
      : rows{data.rows()},
        total{all_reduce<Sum>(ranks, rows)},
        targets(data.schema.targets.size()),
        weighted{has_weights(ranks, data)} {
    for (auto& column : targets) column.assign(rows, 0);
    data.targets.for_each({0, targets.empty() ? 0 : rows},
                          [&](Index row, Index k, double value) { targets[k][row] = value; });
    weights.resize(data.weights.size());
    data.weights.for_each({0, data.weights.size()}, [&](Index row, double weight) {
      weights[row] = static_cast<float>(weight);
    });
    if (!classifies() && (given.balanced || !given.by_name.empty()))
      fail("`class_weights` need classes, and these rows have real targets");
    if (!classifies()) return;
    classes = class_column(ranks, data);
    class_weights = unit_mean_weights(given, data.schema.classes, classes.counts);
  }

  [[nodiscard]] bool classifies() const { return targets.empty(); }
  [[nodiscard]] double weight(Index row) const { return weighted ? weights[row] : 1; }

  /// Makes the class weights part of the rows' own.
  void merge_class_weights() {
    if (std::ranges::adjacent_find(class_weights, std::not_equal_to{}) == class_weights.end())
      return;
    if (!std::exchange(weighted, true)) weights.assign(rows, 1);
    for (Index row = 0; row < rows; ++row)
      weights[row] *= static_cast<float>(class_weights[classes.of_row[row]]);
    std::ranges::fill(class_weights, 1);
  }

  /// Collective.
  [[nodiscard]] double largest_weight(const Communicator& ranks) const {
    return weighted ? largest_term(ranks, rows, [&](Index row) { return weight(row); }) : 1;
  }

  /// The weighted mean of `value(row)`. Collective.
  template <class Value>
  [[nodiscard]] double mean(const Communicator& ranks, Value value) const {
    return exact_sum(ranks, rows, [&](Index row) { return weight(row) * value(row); }) /
           (weighted ? exact_sum(ranks, rows, [&](Index row) { return weight(row); })
                     : static_cast<double>(total));
  }

  Index rows;
  Index total;                          ///< The rows of all ranks.
  std::vector<Buffer<double>> targets;  ///< A column for each real target.
  ClassColumn classes;
  std::vector<double> class_weights;
  bool weighted;
  Buffer<float> weights;
};

/// Maps weights and real targets to the fixed-point terms of a `SplitStatistic`. Several targets
/// are standardised, so that each counts equally.
class TermScale {
 public:
  /// A weight gets up to `weight_bits`, and a sum may have each row `repeats` times. Collective.
  TermScale(const Communicator& ranks, const Responses& responses, int weight_bits, Index repeats) {
    const double heaviest = responses.largest_weight(ranks);
    if (responses.weighted) unit = std::ldexp(1.0, weight_bits - 1 - std::ilogb(heaviest));
    bound = std::ldexp(1.0, fixed_point_bits(responses.total * repeats) - 5) / (unit * heaviest);
    std::vector<double> spreads;
    double widest = 1e-200;
    for (const auto& column : responses.targets) {
      const double mean = responses.mean(ranks, [&](Index row) { return column[row]; });
      const auto gap = [&](Index row) { return column[row] - mean; };
      const double reach = largest_term(ranks, responses.rows, gap);
      const auto square = [&](Index row) { return gap(row) / reach * (gap(row) / reach); };
      const bool standardizes = responses.targets.size() > 1 && reach > 0;
      spreads.push_back(standardizes ? reach * std::sqrt(responses.mean(ranks, square)) : 1);
      widest = std::max(widest, reach / spreads.back());
      offsets.push_back(mean);
    }
    common_ = std::ldexp(1.0, std::ilogb(bound / widest));
    for (std::size_t k = 0; k < offsets.size(); ++k) {
      factors_.push_back(common_ / spreads[k]);
      // With an offset on the grid of the terms, round targets stay exact.
      if (const double grid = std::ldexp(1.0, std::ilogb(widest) - 8); spreads[k] == 1)
        offsets[k] -= std::fmod(offsets[k], grid);
    }
  }

  [[nodiscard]] Index weight(double given) const {
    return std::max<Index>(1, to_fixed(given * unit));
  }

  /// What a row of weight 1 adds to a sum.
  [[nodiscard]] double term(Index target, double value) const {
    return (value - offsets[target]) * factors_[target];
  }

  /// The mean of a target in a cell, less its offset.
  [[nodiscard]] double centred_mean(const Index* cell, Index target) const {
    return static_cast<double>(cell[target + 1]) / static_cast<double>(cell[0]) / factors_[target];
  }

  /// A gain as the decrease of the weighted squared error.
  [[nodiscard]] double squared_error(double gain) const { return gain / unit / common_ / common_; }

  /// A gain that rounding the terms of rows of this `weight` could explain.
  [[nodiscard]] double rounding(Index weight) const {
    return static_cast<double>(weight) * (1 / (unit * unit) + 1e-28 * bound * bound);
  }

  double unit = 1;  ///< The term of a weight of 1.
  double bound;     ///< No `term` is much larger.
  std::vector<double> offsets;

 private:
  std::vector<double> factors_;
  double common_ = 1;
};

}  // namespace lodemill::detail
