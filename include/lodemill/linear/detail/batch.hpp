#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill {

/// One value of a row, as the solvers see it. Column 0 is the constant 1, whose weight is the bias.
struct Term {
  std::int32_t column;
  float value;
};

namespace detail {

/// Four sums in turn, so that an addition need not wait for the last.
inline double dot(std::span<const Term> row, const double* weights) {
  double a = 0, b = 0, c = 0, d = 0;
  std::size_t i = 0;
  for (; i + 4 <= row.size(); i += 4) {
    a += weights[row[i].column] * row[i].value;
    b += weights[row[i + 1].column] * row[i + 1].value;
    c += weights[row[i + 2].column] * row[i + 2].value;
    d += weights[row[i + 3].column] * row[i + 3].value;
  }
  for (; i < row.size(); ++i) a += weights[row[i].column] * row[i].value;
  return (a + b) + (c + d);
}

inline void add_scaled(std::span<const Term> row, double factor, double* weights) {
  const Term* const terms = row.data();
  const std::size_t size = row.size();
#pragma GCC unroll 4
  for (std::size_t i = 0; i < size; ++i) weights[terms[i].column] += factor * terms[i].value;
}

inline double squared_norm(std::span<const Term> row) {
  double sum = 0;
  for (const Term term : row) sum += double{term.value} * term.value;
  return sum;
}

/// Whether a row of class `index` is on the positive (1) or negative (-1) side of a plane.
constexpr double side_of(Index index, Index plane, Index planes) {
  return index == (planes == 1 ? 1 : plane) ? 1 : -1;
}

/// Some rows with their classes, back to back.
struct Batch {
  Buffer<Term> terms;
  std::vector<Index> starts = {0};
  std::vector<std::uint16_t> classes;

  [[nodiscard]] Index rows() const { return std::ssize(classes); }

  [[nodiscard]] std::span<const Term> row(Index i) const {
    return {terms.data() + starts[i], terms.data() + starts[i + 1]};
  }

  [[nodiscard]] Index bytes() const { return 8 * std::ssize(terms) + 10 * rows(); }

  void clear() {
    terms.clear();
    starts.resize(1);
    classes.clear();
  }
};

/// Numbers the columns that occur from 0, in the order in which they come. Work on a few rows then
/// costs what they hold, however wide the data is.
class ColumnMap {
 public:
  std::int32_t operator()(std::int32_t column) {
    if (column >= std::ssize(direct_) && column < direct_limit)
      direct_.resize(std::min(2 * column + 1, direct_limit));
    std::int32_t& place = column < direct_limit ? direct_[column] : others_[column];
    if (place == 0) {
      columns_.push_back(column);
      place = static_cast<std::int32_t>(columns_.size());
    }
    return place - 1;
  }

  /// The old number of each new one.
  [[nodiscard]] const std::vector<std::int32_t>& columns() const { return columns_; }

 private:
  static constexpr std::int32_t direct_limit = 1 << 21;

  std::vector<std::int32_t> direct_;  // The new number plus one.
  std::unordered_map<std::int32_t, std::int32_t> others_;
  std::vector<std::int32_t> columns_;
};

}  // namespace detail
}  // namespace lodemill
