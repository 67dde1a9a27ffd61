#pragma once

#include "lodemill/core/threads.hpp"
#include "lodemill/data/features.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/training/detail/column_rules.hpp"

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

/// The statistics of one column, without its missing values.
struct ColumnMoments {
  double count = 0;
  double nonzeros = 0;
  double mean = 0;
  double deviation = 0;  ///< Exactly 0 if all values are equal.
  Extremes extremes = {};

  [[nodiscard]] bool constant() const {
    return count == 0 || differ_by_rounding(extremes.low, extremes.high);
  }

  [[nodiscard]] std::optional<double> marker() const {
    return nonzeros >= Extremes::min_values ? extremes.marker() : std::nullopt;
  }
};

/// The statistics of each column, over some rows of all ranks. Zeros are only counted, so it does
/// not matter whether they are stored. The layout affects only the rounding.
class Moments {
 public:
  /// Collective.
  Moments(const Context& context, const Features& x, Index width, std::span<const Index> rows)
      : columns(width), context_{context}, x_{x}, rows_{rows} {
    const auto total = static_cast<double>(all_reduce<Sum>(context.ranks(), std::ssize(rows)));
    const auto first = accumulate([](Sums& own, Index /*column*/, double value) {
      own = {std::min(own.low, value), std::max(own.high, value), own.sum + value, own.nonzeros + 1,
             own.missing};
    });
    for (Index i = 0; i < width; ++i) {
      ColumnMoments& own = columns[i];
      own = {.count = total - first[i].missing, .nonzeros = first[i].nonzeros};
      if (own.nonzeros < own.count) own.extremes.add(0);
      for (const double value : {first[i].low, first[i].high}) {
        if (own.nonzeros > 0) own.extremes.add(value);
      }
      own.mean = own.extremes.low == own.extremes.high ? own.extremes.low
                                                       : first[i].sum / std::max(1.0, own.count);
    }
    const auto second = accumulate([&](Sums& own, Index column, double value) {
      own.sum += (value - columns[column].mean) * (value - columns[column].mean);
      if (value > first[column].low) own.low = std::min(own.low, value);
      if (value < first[column].high) own.high = std::max(own.high, value);
    });
    for (Index i = 0; i < width; ++i) {
      ColumnMoments& own = columns[i];
      const double squares = second[i].sum + (own.count - own.nonzeros) * own.mean * own.mean;
      own.deviation = std::sqrt(squares / std::max(1.0, own.count));
      for (const double value : {second[i].low, second[i].high}) {
        if (std::isfinite(value)) own.extremes.add(value);
      }
    }
  }

  std::vector<ColumnMoments> columns;

 private:
  struct Sums {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    double sum = 0;
    double nonzeros = 0;
    double missing = 0;
  };

  /// Calls `add(sums, column, value)` for each value that is neither zero nor missing.
  template <class Add>
  [[nodiscard]] std::vector<Sums> accumulate(Add add) const {
    const Index width = std::ssize(columns);
    const int threads = x_.sparse() != nullptr ? 1 : context_.threads();
    std::vector<std::vector<Sums>> parts(threads, std::vector<Sums>(width + 4));
    parallel_for(threads, threads, [&](Index part, int /*thread*/) {
      const Range own = share({0, std::ssize(rows_)}, threads, part);
      Sums* const all = parts[part].data();
      // The sums of one column stay in registers for as long as its values follow each other.
      Sums sums;
      Index current = width;
      for_each_value(x_, rows_.subspan(own.begin, own.size()),
                     [&](Index /*i*/, Index column, double value) {
                       if (column >= width || value == 0) return;
                       if (column != current) {
                         all[std::exchange(current, column)] = sums;
                         sums = all[column];
                       }
                       if (std::isnan(value))
                         ++sums.missing;
                       else
                         add(sums, column, value);
                     });
      all[current] = sums;
    });
    std::vector<double> highs(2 * width, -HUGE_VAL);
    std::vector<double> sums(3 * width);
    for (const auto& part : parts) {
      for (Index i = 0; i < width; ++i) {
        highs[2 * i] = std::max(highs[2 * i], -part[i].low);
        highs[2 * i + 1] = std::max(highs[2 * i + 1], part[i].high);
        sums[3 * i] += part[i].sum;
        sums[3 * i + 1] += part[i].nonzeros;
        sums[3 * i + 2] += part[i].missing;
      }
    }
    all_reduce<Maximum>(context_.ranks(), highs);
    all_reduce<Sum>(context_.ranks(), sums);
    std::vector<Sums> result(width);
    for (Index i = 0; i < width; ++i)
      result[i] = {-highs[2 * i], highs[2 * i + 1], sums[3 * i], sums[3 * i + 1], sums[3 * i + 2]};
    return result;
  }

  const Context& context_;
  const Features& x_;
  std::span<const Index> rows_;
};

}  // namespace lodemill::detail
