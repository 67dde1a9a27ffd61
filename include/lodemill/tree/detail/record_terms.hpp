#pragma once

#include "lodemill/core/detail/fixed_point.hpp"
#include "lodemill/tree/detail/attribute_list.hpp"
#include "lodemill/tree/node.hpp"

namespace lodemill::detail {

/// Each record's weight and real targets, as the fixed-point terms of a `SplitStatistic`.
///
/// A node of such records has sums in place of its class counts. The sums start with the `Slot`s.
/// Then come the sum of each real target, or the weight of each class and then its rows.
struct RecordTerms {
  enum Slot : Index { rows, squared_weights, squares, weight, first_sum };

  Index targets = 0;  ///< 0 for classes.
  double unit = 1;    ///< The term of a weight of 1.
  double square_scale = 0;
  double weight_scale = 1;   ///< The fixed-point scale of the `squared_weights`.
  double rounding = 0;       ///< The gain, for each unit of weight, that rounding could explain.
  Buffer<Index> terms = {};  ///< For each record its weight, and then that times each target.

  [[nodiscard]] const Index* of(Record record) const {
    return terms.data() + record * (1 + targets);
  }

  /// The slots that every node has.
  [[nodiscard]] Index fixed_slots() const { return first_sum + targets; }

  /// Adds a record to the `sums` of a node with so many `classes`, among which its own has a
  /// `slot`.
  void add(Record record, Index slot, Index classes, Index* sums) const {
    const Index* const own = of(record);
    const auto mass = static_cast<double>(own[0]);
    ++sums[rows];
    sums[squared_weights] += to_fixed(mass * mass * weight_scale);
    sums[weight] += own[0];
    if (targets == 0) {
      sums[first_sum + slot] += own[0];
      ++sums[first_sum + classes + slot];
    }
    for (Index k = 0; k < targets; ++k) {
      sums[first_sum + k] += own[1 + k];
      sums[squares] += to_fixed(static_cast<double>(own[1 + k]) * static_cast<double>(own[1 + k]) /
                                mass * square_scale);
    }
  }

  /// Kish's effective sample size of a node: (sum of w)^2 / sum of w^2.
  [[nodiscard]] double effective_rows(std::span<const ClassCount> sums) const {
    const auto total = static_cast<double>(sums[weight].rows);
    const double squared = static_cast<double>(sums[squared_weights].rows) / weight_scale;
    return std::clamp(total * total / std::max(squared, 1.0), 1.0,
                      static_cast<double>(sums[rows].rows));
  }

  /// A node's sum of squared errors, or its Gini impurity, in the units of a gain. It is 0 where
  /// rounding could explain it.
  [[nodiscard, gnu::noinline]] double impurity(std::span<const ClassCount> sums) const {
    const auto total = static_cast<double>(sums[weight].rows);
    double left = targets > 0 ? static_cast<double>(sums[squares].rows) / square_scale : total;
    const Index outputs = targets > 0 ? targets : (std::ssize(sums) - first_sum) / 2;
    for (const ClassCount sum : sums.subspan(first_sum, outputs))
      left -= static_cast<double>(sum.rows) * static_cast<double>(sum.rows) / total;
    return targets == 0 || left > static_cast<double>(sums[rows].rows * targets) / square_scale
               ? left
               : 0;
  }
};

}  // namespace lodemill::detail
