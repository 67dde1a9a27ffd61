#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "lodemill/core/threads.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/som/detail/rows.hpp"
#include "lodemill/training/detail/sample_rows.hpp"

namespace lodemill::detail {

/// What a map needs to know of the columns. No layout changes a bit of it.
class MapColumns {
 public:
  /// Throws on values that a map cannot use. Collective.
  MapColumns(const Context& context, const Dataset& data, bool standardize)
      : width_{data.schema.width} {
    find_ranges(context, data);
    std::array first{data.rows()};
    exclusive_scan<Sum>(context.ranks(), first);
    const Index rows = all_reduce<Sum>(context.ranks(), data.rows());
    sample = sample_rows(context.ranks(), data.x, width_, first[0], rows,
                         std::clamp<Index>((1 << 20) / width_, 32, 4096))
                 .take();
    means.resize(width_);
    deviations_.resize(width_);
    parallel_for(context.threads(), width_,
                 [&](Index column, int /*thread*/) { find_moments(column); });
    scales.assign(width_, 1);
    for (Index i = 0; i < width_; ++i) {
      if (standardize && deviations_[i] > 0) scales[i] = 1 / std::max(deviations_[i], 1e-39);
      for (auto* values : {&lows, &highs, &means}) (*values)[i] *= scales[i];
    }
    for (Index i = 0; i < std::ssize(sample); ++i)
      sample[i] = std::isnan(sample[i]) ? 0 : sample[i] * scales[i % width_] - means[i % width_];
    if (const double widest = std::ranges::max(deviations_); widest > 0 && widest < 1e-100)
      fail("the values spread by less than 1e-100; give them in smaller units");
  }

  /// A warning if one column all but decides the distances, or "".
  [[nodiscard]] std::string scale_warning(const Schema& schema) const {
    auto others = deviations_;
    std::erase(others, 0);
    std::ranges::sort(others);
    if (others.empty() || others.back() <= 30 * others[(others.size() - 1) / 2]) return "";
    return concat("column ",
                  quote(schema.name(std::ranges::max_element(deviations_) - deviations_.begin())),
                  " spreads over 30 times as widely as most, so distances hardly see those; set "
                  "`standardize` to even them");
  }

  /// Throws if sums in so many bits of a column's range could not tell its usual values apart.
  void require_resolved(int bits, const Schema& schema) const {
    for (Index i = 0; i < width_; ++i) {
      if (std::ldexp(highs[i] - lows[i], 10 - bits) <= deviations_[i] * scales[i]) continue;
      fail("column ", quote(schema.name(i)), " has the value ",
           (highs[i] - means[i] > means[i] - lows[i] ? highs[i] : lows[i]) / scales[i],
           ", which is too far from the others to be averaged with them; if it marks a missing "
           "value, leave it empty or make it NaN");
    }
  }

  bool gaps = false;  ///< Whether any value is missing.
  std::vector<double> scales;
  std::vector<double> lows, highs, means;  ///< Scaled. The means are those of the sample,
  Buffer<double> sample;                   ///< which is scaled and centred.

 private:
  void find_ranges(const Context& context, const Dataset& data) {
    struct Part {
      std::vector<double> lows, highs;
      bool gaps = false;
    };
    const double none = data.x.sparse() != nullptr ? 0 : HUGE_VAL;
    std::vector<PerThread<Part>> parts(
        context.threads(), {{std::vector(width_ + 16, none), std::vector(width_ + 16, -none)}});
    parallel_for(context.threads(), ceil_div(data.rows(), 1024), [&](Index task, int thread) {
      Part& part = parts[thread];
      data.x.for_each({1024 * task, std::min(data.rows(), 1024 * (task + 1))},
                      [&](Index row, Index column, double value) {
                        if (value >= part.lows[column] && value <= part.highs[column]) return;
                        if (std::abs(value) > max_map_value)
                          fail(cell_name(context.rank(), row, data.schema, column), value,
                               " is beyond the limit of 1e100");
                        part.gaps = part.gaps || std::isnan(value);
                        part.lows[column] = std::min(
                            part.lows[column], value + 0.0);  // Never -0, which is as low as 0.
                        part.highs[column] = std::max(part.highs[column], value + 0.0);
                      });
    });
    lows.assign(width_, HUGE_VAL);
    highs.assign(width_, -HUGE_VAL);
    for (const Part& part : parts) {
      for (Index i = 0; i < width_; ++i) {
        lows[i] = std::min(lows[i], part.lows[i]);
        highs[i] = std::max(highs[i], part.highs[i]);
      }
      gaps = gaps || part.gaps;
    }
    all_reduce<Minimum>(context.ranks(), lows);
    all_reduce<Maximum>(context.ranks(), highs);
    gaps = any_of(context.ranks(), gaps);
    for (Index i = 0; i < width_; ++i) {
      if (lows[i] > highs[i])
        fail("column ", quote(data.schema.name(i)),
             " has no value; leave it out with the `ignore` option");
    }
  }

  /// Far values leave the sample: those outside its middle nine tenths by over twice their span. A
  /// column that is constant in it has its range for a deviation.
  void find_moments(Index column) {
    std::vector<double> values;
    for (Index i = column; i < std::ssize(sample); i += width_) {
      if (!std::isnan(sample[i])) values.push_back(sample[i]);
    }
    if (values.empty()) values.push_back(lows[column]);
    const auto quantile = [&](std::size_t place) {
      std::ranges::nth_element(values, values.begin() + static_cast<Index>(place));
      return values[place];
    };
    const double low = quantile(values.size() / 20);
    const double high = quantile(values.size() - 1 - values.size() / 20);
    const auto is_far = [&](double value) {
      return low < high && std::max(low - value, value - high) > 2 * (high - low);
    };
    for (Index i = column; i < std::ssize(sample); i += width_)
      sample[i] = is_far(sample[i]) ? missing_value : sample[i];
    std::erase_if(values, is_far);
    const auto count = static_cast<double>(values.size());
    double sum = 0;
    double squares = 0;
    for (const double value : values) sum += value - low;
    means[column] = low + sum / count;
    for (const double value : values) squares += (value - means[column]) * (value - means[column]);
    deviations_[column] = squares > 0 ? std::sqrt(squares / count) : highs[column] - lows[column];
  }

  Index width_;
  std::vector<double> deviations_;
};

}  // namespace lodemill::detail
