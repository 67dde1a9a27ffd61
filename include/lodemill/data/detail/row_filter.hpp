#pragma once

#include "lodemill/data/dataset.hpp"

namespace lodemill::detail {

/// Which of a rank's rows take part in training.
class RowFilter {
 public:
  /// Keeps all rows.
  RowFilter() = default;
  explicit RowFilter(std::vector<char> kept) : kept_{std::move(kept)} {}

  /// Leaves out the rows that have `no_label`, if the schema allows it.
  static RowFilter labelled(const Dataset& data) {
    if (!drops_unlabelled(data.schema.missing) || std::ranges::count(data.y, no_label) == 0)
      return {};
    std::vector<char> kept;
    for (const Label label : data.y) kept.push_back(char{label != no_label});
    return RowFilter{std::move(kept)};
  }

  [[nodiscard]] bool keeps(Index row) const { return kept_.empty() || kept_[row] != 0; }

  /// A copy of the kept rows, unless that is all of them.
  Dataset operator()(Dataset data, const Storage& storage) const {
    if (kept_.empty()) return data;
    data.x = select(data.x, storage);
    data.targets = select(data.targets, storage);
    if (data.weights.size() > 0)
      data.weights = select(Features{std::vector{data.weights}}, storage).column(0);
    std::vector<Label> labels;
    for (Index row = 0; row < std::ssize(data.y); ++row) {
      if (keeps(row)) labels.push_back(data.y[row]);
    }
    data.y = std::move(labels);
    return data;
  }

  /// Expands the results of the kept rows to all rows, with `filler` for those left out.
  [[nodiscard]] std::vector<Label> expand(std::vector<Label> results, Label filler) const {
    if (kept_.empty()) return results;
    std::vector<Label> all;
    auto next = results.begin();
    for (const char kept : kept_) all.push_back(kept != 0 ? *next++ : filler);
    return all;
  }

 private:
  [[nodiscard]] Features select(const Features& x, const Storage& storage) const {
    if (x.sparse() != nullptr)
      return x.single() ? select_sparse<float>(x, storage) : select_sparse<double>(x, storage);
    return x.single() ? select_dense<float>(x, storage) : select_dense<double>(x, storage);
  }

  template <class T>
  [[nodiscard]] Features select_dense(const Features& x, const Storage& storage) const {
    std::vector<Values> columns;
    for (Index column = 0; column < x.width(); ++column) {
      Buffer<T> values(storage);
      values.reserve(x.rows());
      x.column(column).for_each({0, x.rows()}, [&](Index row, double value) {
        if (keeps(row)) values.push_back(static_cast<T>(value));
      });
      columns.emplace_back(std::move(values));
    }
    return Features{std::move(columns)};
  }

  template <class T>
  [[nodiscard]] Features select_sparse(const Features& x, const Storage& storage) const {
    const SparseRows& all = *x.sparse();
    SparseRows rows{Buffer<Index>(1, 0, storage), Buffer<std::int32_t>(storage)};
    Buffer<T> values(storage);
    for (Index row = 0; row < x.rows(); ++row) {
      if (!keeps(row)) continue;
      for (Index i = all.starts[row]; i < all.starts[row + 1]; ++i) {
        rows.columns.push_back(all.columns[i]);
        values.push_back(static_cast<T>(all.values[i]));
      }
      rows.starts.push_back(std::ssize(values));
    }
    rows.values = std::move(values);
    return {std::move(rows), x.width()};
  }

  std::vector<char> kept_;  // Empty if all rows are kept.
};

}  // namespace lodemill::detail
