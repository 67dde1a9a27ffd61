#pragma once

#include "lodemill/core/threads.hpp"
#include "lodemill/data/features.hpp"
#include "lodemill/parallel/context.hpp"

namespace lodemill::detail {

/// Calls `visit(i, column, value)` for the stored values of row `rows[i]` of `x`. Rows must rise.
template <class Visit>
[[gnu::flatten, gnu::always_inline]] inline void for_each_value(const Features& x,
                                                                std::span<const Index> rows,
                                                                Visit visit) {
  for (Index begin = 0, end = 1; begin < std::ssize(rows); begin = end++) {
    while (end < std::ssize(rows) && rows[end] == rows[end - 1] + 1) ++end;
    const Index shift = begin - rows[begin];
    x.for_each({rows[begin], rows[end - 1] + 1},
               [&](Index row, Index column, double value) { visit(row + shift, column, value); });
  }
}

/// The mean and standard deviation of each column, over some rows of all ranks. Missing values are
/// left out, and the absent ones of sparse rows are zeros. The layout affects only the rounding.
class Moments {
 public:
  /// Collective.
  Moments(const Context& context, const Features& x, Index width, std::span<const Index> rows)
      : context_{context}, x_{x}, rows_{rows}, columns_(width) {
    const auto total = static_cast<double>(all_reduce<Sum>(context.ranks(), std::ssize(rows)));
    accumulate([](Column& own, Index /*column*/, double value) {
      own = {std::min(own.low, value), std::max(own.high, value), own.sum + value, own.stored + 1};
    });
    const auto ranges = columns_;
    for (Index column = 0; column < width; ++column) {
      const auto [low, high, sum, stored] = ranges[column];
      means.push_back(low == high && x.sparse() == nullptr
                          ? low
                          : sum / std::max(1.0, x.sparse() != nullptr ? total : stored));
      largest.push_back(stored > 0 ? std::max(-low, high) : 0);
    }
    if (any_of(context.ranks(), x.sparse() != nullptr)) return;
    accumulate([&](Column& own, Index column, double value) {
      own.sum += (value - means[column]) * (value - means[column]);
    });
    for (Index column = 0; column < width; ++column) {
      const auto [low, high, sum, count] = ranges[column];
      deviations.push_back(std::sqrt(columns_[column].sum / std::max(1.0, count)));
      const double farthest = std::max(high - means[column], means[column] - low);
      const double rest = 1 - farthest * farthest * count / (count - 1) / columns_[column].sum;
      if (count >= 100 && rest > 1e-12 && rest < 0.01) dominated.push_back(column);
    }
  }

  std::vector<double> means;
  std::vector<double> largest;     ///< Each column's largest magnitude.
  std::vector<double> deviations;  ///< Empty for sparse rows. Exactly 0 for a constant column.
  /// The columns in which one value accounts for over 99% of the variance, but not all of it.
  std::vector<Index> dominated;

 private:
  struct Column {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    double sum = 0;
    double stored = 0;
  };

  template <class Add>
  void accumulate(Add add) {
    const Index width = std::ssize(columns_);
    const int threads = x_.sparse() != nullptr ? 1 : context_.threads();
    std::vector<std::vector<Column>> parts(threads, std::vector<Column>(width + 4));
    parallel_for(threads, threads, [&](Index part, int /*thread*/) {
      const Range own = share({0, std::ssize(rows_)}, threads, part);
      Column* const columns = parts[part].data();
      // The sums of one column stay in registers for as long as its values follow each other.
      Column sums;
      Index current = width;
      for_each_value(x_, rows_.subspan(own.begin, own.size()),
                     [&](Index /*i*/, Index column, double value) {
                       if (column >= width || std::isnan(value)) return;
                       if (column != current) {
                         columns[std::exchange(current, column)] = sums;
                         sums = columns[column];
                       }
                       add(sums, column, value);
                     });
      columns[current] = sums;
    });
    std::vector<double> highs(2 * width, -HUGE_VAL);
    std::vector<double> sums(2 * width);
    for (const auto& part : parts) {
      for (Index i = 0; i < width; ++i) {
        highs[2 * i] = std::max(highs[2 * i], -part[i].low);
        highs[2 * i + 1] = std::max(highs[2 * i + 1], part[i].high);
        sums[2 * i] += part[i].sum;
        sums[2 * i + 1] += part[i].stored;
      }
    }
    all_reduce<Maximum>(context_.ranks(), highs);
    all_reduce<Sum>(context_.ranks(), sums);
    for (Index i = 0; i < width; ++i)
      columns_[i] = {-highs[2 * i], highs[2 * i + 1], sums[2 * i], sums[2 * i + 1]};
  }

  const Context& context_;
  const Features& x_;
  std::span<const Index> rows_;
  std::vector<Column> columns_;
};

}  // namespace lodemill::detail
