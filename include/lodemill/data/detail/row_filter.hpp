#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "lodemill/data/dataset.hpp"

namespace lodemill::detail {

/// Which of a rank's rows take part in training.
class RowFilter {
 public:
  /// Keeps all.
  RowFilter() = default;
  explicit RowFilter(std::vector<bool> kept) : kept_{std::move(kept)} {}

  /// Under `Missing::drop`, leaves out the rows that have `no_label`.
  static RowFilter labelled(const Dataset& data) {
    if (data.schema.missing != Missing::drop || std::ranges::count(data.y, no_label) == 0)
      return {};
    std::vector<bool> kept;
    for (const Label label : data.y) kept.push_back(label != no_label);
    return RowFilter{std::move(kept)};
  }

  [[nodiscard]] bool keeps(Index row) const { return kept_.empty() || kept_[row]; }

  /// A copy of the kept rows, unless that is all of them.
  Dataset operator()(Dataset data) const {
    if (kept_.empty()) return data;
    data.x = select(data.x);
    data.targets = select(data.targets);
    std::vector<Label> labels;
    for (Index row = 0; row < std::ssize(data.y); ++row) {
      if (kept_[row]) labels.push_back(data.y[row]);
    }
    data.y = std::move(labels);
    return data;
  }

  /// Given a result for each kept row, one for each row, with `filler` for the others.
  [[nodiscard]] std::vector<Label> expand(std::vector<Label> results, Label filler) const {
    if (kept_.empty()) return results;
    std::vector<Label> all;
    auto next = results.begin();
    for (const bool kept : kept_) all.push_back(kept ? *next++ : filler);
    return all;
  }

 private:
  [[nodiscard]] Features select(const Features& x) const {
    if (x.sparse() != nullptr) return select_sparse(x);
    std::vector<Values> columns;
    for (Index column = 0; column < x.width(); ++column) {
      Buffer<double> values;
      values.reserve(x.rows());
      x.column(column).for_each({0, x.rows()}, [&](Index row, double value) {
        if (kept_[row]) values.push_back(value);
      });
      columns.emplace_back(std::move(values));
    }
    return Features{std::move(columns)};
  }

  [[nodiscard]] Features select_sparse(const Features& x) const {
    SparseRows rows;
    Buffer<double> values;
    for (Index row = 0; row < x.rows(); ++row) {
      if (!kept_[row]) continue;
      x.for_each({row, row + 1}, [&](Index /*row*/, Index column, double value) {
        rows.columns.push_back(static_cast<std::int32_t>(column));
        values.push_back(value);
      });
      rows.starts.push_back(std::ssize(values));
    }
    rows.values = std::move(values);
    return {std::move(rows), x.width()};
  }

  std::vector<bool> kept_;  // Empty if all are.
};

}  // namespace lodemill::detail
