#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "lodemill/core/error.hpp"
#include "lodemill/data/detail/one_hot.hpp"
#include "lodemill/linear/detail/batch.hpp"
#include "lodemill/linear/model.hpp"

namespace lodemill::detail {

/// Which inputs a method needs to have rescaled. All others keep their units, and C its meaning.
struct ScaleLimits {
  double offset;    ///< The most spreads by which a column's middle may be away from zero.
  double smallest;  ///< The least spread.
  double largest;   ///< The greatest size of a usual value.

  static constexpr ScaleLimits none() { return {infinity, 0, infinity}; }
  static constexpr double infinity = std::numeric_limits<double>::infinity();
};

/// The way from a row's inputs to the terms that the solvers see, and from their weights back.
class Scaling {
 public:
  /// Judges one input by its values other than zero in a sample of `rows` rows. It takes quantiles,
  /// so that a stray value does not set the scale. Inputs come in rising order.
  void judge(std::int32_t input, std::span<const double> sample, Index rows, ScaleLimits limits) {
    const bool dense = 2 * std::ssize(sample) > rows;
    const double smallest = 20 * std::ssize(sample) >= rows ? limits.smallest
                            : std::ssize(sample) >= 50      ? limits.smallest / 10
                                                            : 0;
    const auto unusual = [&](double value) {
      return std::abs(value) < smallest || std::abs(value) > limits.largest;
    };
    if (sample.empty() ||
        (!dense && 20 * std::ranges::count_if(sample, unusual) < std::ssize(sample)))
      return;
    std::vector<double> values(sample.begin(), sample.end());
    if (dense) values.resize(rows);
    const double low = quantile(values, 0.1);
    const double middle = quantile(values, 0.5);
    const double high = quantile(values, 0.9);
    const double size = std::max(std::abs(low), std::abs(high));
    double spread = (high - low) / 2.56;  // A normal variable's deviation.
    if (dense && spread == 0) {
      // Nearly constant: the few other values set the scale.
      std::erase(values, middle);
      for (double& value : values) value = std::abs(value - middle);
      spread = values.empty() ? 0 : quantile(values, 0.5);
    }
    if (dense && std::isnormal(spread)) {
      if (std::abs(middle) > limits.offset * spread || spread < smallest || size > limits.largest)
        adjust({input, middle, 1 / spread});
    } else if (std::isnormal(size) && unusual(size)) {
      adjust({input, 0, 1 / size});
    }
  }

  void set_mean(std::int32_t input, double mean) {
    if (input >= std::ssize(means_)) means_.resize(input + 1);
    means_[input] = mean;
  }

  [[nodiscard]] Index rescaled() const { return std::ssize(adjustments_); }

  /// What stands for each input where it is missing.
  [[nodiscard]] std::vector<double> means(Index inputs) const {
    auto result = means_;
    result.resize(inputs);
    return result;
  }

  /// Adds a row to a batch: the constant 1, and then input i as column i + 1.
  void append(std::span<const Pair> pairs, std::uint16_t index, Batch& batch) const {
    const std::size_t start = batch.terms.size();
    batch.terms.resize(start + 1 + pairs.size() + adjustments_.size());
    Term* out = batch.terms.data() + start;
    *out++ = {0, 1};
    const auto put = [&](std::int32_t input, double value) {
      if (!(std::abs(value) <= max_value)) value = stand_in(input, value);
      *out = {input + 1, static_cast<float>(value)};
      out += int{value != 0};
    };
    auto pair = pairs.begin();
    for (const auto [input, centre, factor] : adjustments_) {
      for (; pair != pairs.end() && pair->column < input; ++pair) put(pair->column, pair->value);
      const double value = pair != pairs.end() && pair->column == input ? (pair++)->value : 0;
      put(input, ((std::isnan(value) ? stand_in(input, value) : value) - centre) * factor);
    }
    for (; pair != pairs.end(); ++pair) put(pair->column, pair->value);
    batch.terms.resize(out - batch.terms.data());
    batch.starts.push_back(std::ssize(batch.terms));
    batch.classes.push_back(index);
  }

  /// The plane in the data's own units, given the weight of each column.
  [[nodiscard]] Hyperplane unscale(std::span<const double> weights) const {
    Hyperplane plane{weights.front(), {weights.begin() + 1, weights.end()}};
    for (const auto [input, centre, factor] : adjustments_) {
      if (input >= std::ssize(plane.weights)) break;
      plane.weights[input] *= factor;
      plane.bias -= plane.weights[input] * centre;
    }
    return plane;
  }

 private:
  static constexpr double max_value = 1e30;

  struct Adjustment {
    std::int32_t input;
    double centre;
    double factor;
  };

  static double quantile(std::vector<double>& values, double share) {
    const auto place =
        values.begin() + static_cast<Index>(share * static_cast<double>(values.size()));
    std::ranges::nth_element(values, place);
    return *place;
  }

  void adjust(Adjustment adjustment) { adjustments_.push_back(adjustment); }

  [[nodiscard]] double stand_in(std::int32_t input, double value) const {
    if (!std::isnan(value))
      fail("input ", input, " has a value that scales to ", value,
           ", and the limit of a linear model is ", max_value);
    return input < std::ssize(means_) ? means_[input] : 0;
  }

  std::vector<Adjustment> adjustments_;
  std::vector<double> means_;
};

}  // namespace lodemill::detail
