#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "lodemill/cluster/detail/extents.hpp"
#include "lodemill/cluster/model.hpp"
#include "lodemill/training/detail/unify.hpp"

namespace lodemill::detail {

/// This rank's rows as finite numbers, with the missing ones dropped or filled in.
class UsableRows {
 public:
  /// Collective.
  UsableRows(const Communicator& ranks, Dataset data) {
    data.check();
    const auto labelled = RowFilter::labelled(data);
    // Labels only score a clustering. The model keeps their column's name, to pass over it.
    data.y.clear();
    data.schema.classes = {};
    data = with_numbers_only(unify(ranks, std::move(data)), "clustering");
    x = data.x;
    schema = std::move(data.schema);
    schema.missing = schema.missing.value_or(Missing::error);
    static_cast<void>(SparseGrid{schema.width, 1});
    if (x.sparse() != nullptr) x = copy([](Index /*row*/) { return true; });
    auto complete = check_values(ranks.rank());
    for (Index row = 0; row < x.rows(); ++row) complete[row] = complete[row] && labelled.keeps(row);
    number_rows(ranks);
    if (schema.missing != Missing::error) {
      means = sample_means(ranks);
      if (schema.missing == Missing::drop) kept_ = RowFilter{std::move(complete)};
      x = copy([&](Index row) { return kept_.keeps(row); });
      dropped = rows;
      number_rows(ranks);
      dropped -= rows;
    }
    if (rows == 0) fail("no rows are left to train on");
    if (rows >= Neighbour::none) fail("a clustering takes at most ", Neighbour::none - 1, " rows");
  }

  /// Given the labels of the rows in `x`, those of the rows that were given. A dropped one is
  /// noise.
  [[nodiscard]] std::vector<Label> with_dropped(std::vector<Label> labels) const {
    return kept_.expand(std::move(labels), noise);
  }

  Features x;
  Schema schema;
  std::vector<double> means;
  Index first_row = 0;  ///< The rows of the lower ranks.
  Index rows = 0;       ///< Of all ranks.
  Index dropped = 0;

 private:
  void number_rows(const Communicator& ranks) {
    std::array before{x.rows()};
    exclusive_scan<Sum>(ranks, before);
    first_row = before[0];
    rows = all_reduce<Sum>(ranks, x.rows());
  }

  /// Returns which rows have no missing value.
  [[nodiscard]] std::vector<bool> check_values(int rank) const {
    std::vector<bool> complete(x.rows(), true);
    for (Index column = 0; column < schema.width; ++column) {
      for (Index row = 0; row < x.rows(); ++row) {
        const double value = x(row, column);
        if (std::abs(value) <= max_coordinate) continue;
        complete[row] = false;
        if (!std::isnan(value))
          fail(cell_name(rank, row, schema, column), value, " is beyond the limit of 1e100");
        if (schema.missing == Missing::error)
          fail(cell_name(rank, row, schema, column), missing_value_refused);
      }
    }
    return complete;
  }

  [[nodiscard]] std::vector<double> sample_means(const Communicator& ranks) const {
    const auto sample = sample_rows(ranks, x, x.width(), first_row, rows, 1 << 14);
    std::vector<double> sums(schema.width);
    std::vector<double> counts(schema.width);
    for (Index i = 0; i < std::ssize(sample.all()); ++i) {
      if (std::isnan(sample.all()[i])) continue;
      sums[i % schema.width] += sample.all()[i];
      ++counts[i % schema.width];
    }
    for (Index i = 0; i < schema.width; ++i) sums[i] /= std::max(1.0, counts[i]);
    return sums;
  }

  template <class Keeps>
  [[nodiscard]] Features copy(Keeps keeps) const {
    std::vector<Values> columns;
    for (Index column = 0; column < schema.width; ++column) {
      std::vector<double> values;
      for (Index row = 0; row < x.rows(); ++row) {
        const double value = x(row, column);
        if (keeps(row))
          values.push_back(std::isnan(value) && !means.empty() ? means[column] : value);
      }
      columns.emplace_back(std::move(values));
    }
    return Features{std::move(columns)};
  }

  RowFilter kept_;
};

}  // namespace lodemill::detail
