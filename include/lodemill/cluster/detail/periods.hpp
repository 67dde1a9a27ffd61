#pragma once

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// Throws unless each length is valid for the option `periodic`.
inline void check_periodic(std::span<const double> periodic) {
  for (const double length : periodic) {
    if (length != 0 && !(length >= 1e-100 && length <= 1e100))
      fail("each length of `periodic` must be 0, for an open direction, or from 1e-100 to 1e100");
  }
}

/// The lengths of a periodic box that starts at 0. An open dimension has the length 0.
struct Periods {
  std::vector<double> lengths = {};  ///< Empty if all dimensions are open.

  /// From the option `periodic`, which has one length for all `columns` or one for each.
  static Periods of(std::vector<double> periodic, Index columns) {
    if (periodic.size() > 1 && std::ssize(periodic) != columns)
      fail("there are ", columns, " columns, but `periodic` lengths for ", periodic.size());
    if (std::ranges::count(periodic, 0) == std::ssize(periodic)) return {};
    periodic.resize(columns, double{periodic.front()});
    return {std::move(periodic)};
  }

  /// Throws unless the lengths are valid, and there are none or one for each of the `columns`.
  void check(Index columns) const {
    check_periodic(lengths);
    if (any() && std::ssize(lengths) != columns) fail("each column needs a period");
  }

  [[nodiscard]] bool any() const { return !lengths.empty(); }
  double operator[](Index dimension) const { return any() ? lengths[dimension] : 0; }

  /// The length, or infinity for an open dimension, as `separation` takes it.
  [[nodiscard]] double span(Index dimension) const {
    return (*this)[dimension] > 0 ? lengths[dimension] : HUGE_VAL;
  }

  /// The image of a coordinate in the box.
  [[nodiscard]] double wrap(Index dimension, double value) const {
    const double length = (*this)[dimension];
    if (length == 0 || (value >= 0 && value < length)) return value;
    const double rest = std::fmod(value, length);
    return rest >= 0 ? rest + 0.0 : rest + length < length ? rest + length : 0;
  }

  /// `b`, or its image that is nearest to `a`. Both lie in the box.
  [[nodiscard]] double nearest_image(Index dimension, double a, double b) const {
    return std::abs(a - b) <= span(dimension) / 2 ? b
                                                  : b + std::copysign(lengths[dimension], a - b);
  }

  /// Moves `point` to each of its other images within a squared distance `room` of the box in turn,
  /// and calls `visit()` there. Only dimensions from `first` on are shifted.
  template <class Visit>
  // NOLINTNEXTLINE(misc-no-recursion): each call takes a later dimension.
  void for_each_image(double* point, double room, const Visit& visit, Index first = 0) const {
    for (Index i = first; i < std::ssize(lengths); ++i) {
      const double value = point[i];
      const double gap = std::min(value, lengths[i] - value);
      if (lengths[i] == 0 || gap * gap > room) continue;
      point[i] += 2 * value < lengths[i] ? lengths[i] : -lengths[i];
      visit();
      for_each_image(point, room - gap * gap, visit, i + 1);
      point[i] = value;
    }
  }

  friend bool operator==(const Periods&, const Periods&) = default;
};

/// The distance between two coordinates in a box of length `span`, by the nearest image.
inline double separation(double a, double b, double span) {
  const double direct = std::abs(a - b);
  return std::min(direct, span - direct);
}

/// The least `separation` between two intervals. In a periodic box, each starts within the box.
inline double interval_gap(double low_a, double high_a, double low_b, double high_b, double span) {
  const double direct = std::max(low_a - high_b, low_b - high_a);
  return std::max(0.0, std::min(direct, span - std::max(high_a - low_b, high_b - low_a)));
}

/// The bit for the 64th of a periodic dimension in which `value` lies. The occupancy of a set of
/// points is the bitwise or of theirs.
inline std::uint64_t occupancy_bit(double value, double length) {
  return std::uint64_t{1} << std::min(63, static_cast<int>(value * (64 / length)));
}

/// A coordinate in the longest empty stretch of an `occupancy`. Adding the length to all
/// coordinates below it makes the points contiguous.
inline double widest_gap(std::uint64_t occupancy, double length) {
  std::uint64_t empty = ~occupancy;
  if (empty == 0 || occupancy == 0) return 0;
  while ((empty & std::rotr(empty, 1)) != 0) empty &= std::rotr(empty, 1);
  return (std::countr_zero(empty) + 0.5) * (length / 64);
}

}  // namespace lodemill::detail
