#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/core/threads.hpp"

namespace lodemill::detail {

/// Points one after another, each with the number of its row.
struct Points {
  Index dimensions = 0;
  Buffer<double> values = {};
  Buffer<std::uint32_t> rows = {};

  [[nodiscard]] Index size() const { return std::ssize(rows); }
  const double* operator[](Index point) const { return values.data() + point * dimensions; }

  /// The points at the given places, in that order.
  [[nodiscard]] Points select(std::span<const std::uint32_t> places) const {
    Points chosen{dimensions, Buffer<double>(places.size() * dimensions),
                  Buffer<std::uint32_t>(places.size())};
    for (std::size_t i = 0; i < places.size(); ++i) {
      std::copy_n((*this)[places[i]], dimensions, chosen.values.data() + i * dimensions);
      chosen.rows[i] = rows[places[i]];
    }
    return chosen;
  }

  friend bool operator==(const Points&, const Points&) = default;
};

/// The dimension in which some of the points vary most, judged on up to 128 of them.
inline Index widest_dimension(const Points& points, std::span<const std::uint32_t> places) {
  const Index stride = ceil_div(std::ssize(places), 128);
  std::pair<double, Index> widest{-1, 0};
  for (Index dimension = 0; dimension < points.dimensions; ++dimension) {
    double count = 0;
    double sum = 0;
    double squares = 0;
    for (Index i = 0; i < std::ssize(places); i += stride, ++count) {
      const double offset = points[places[i]][dimension] - points[places[0]][dimension];
      sum += offset;
      squares += offset * offset;
    }
    widest = std::max(widest, {squares - sum * sum / count, dimension});
  }
  return widest.second;
}

/// An order of `points` in which each range that `KdTree` halves is split at a median of its widest
/// dimension, down to groups of eight.
class KdOrder {
 public:
  static constexpr Index group = 8;
  static constexpr Index leaf = 64;

  KdOrder(const Points& points, int threads) : points_{points}, order_(points.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::vector<Range> ranges = {{0, points.size()}};
    while (!ranges.empty()) {
      std::vector<Range> halves(2 * ranges.size());
      parallel_for(threads, std::ssize(ranges), [&](Index i, int /*thread*/) {
        if (ranges[i].size() <= 4096) return finish(ranges[i]);
        const Index cut = split(ranges[i]);
        halves[2 * i] = {ranges[i].begin, cut};
        halves[2 * i + 1] = {cut, ranges[i].end};
      });
      std::erase_if(halves, [](Range range) { return range.empty(); });
      ranges = std::move(halves);
    }
  }

  std::vector<std::uint32_t> take() && { return std::move(order_); }

 private:
  Index split(Range range) {
    const Index unit = range.size() > leaf ? leaf : group;
    const Index left = ceil_div(range.size(), unit) / 2 * unit;
    const auto places = std::span{order_}.subspan(range.begin, range.size());
    const Index dimension = widest_dimension(points_, places);
    std::vector<std::pair<double, std::uint32_t>> keyed(places.size());
    for (std::size_t i = 0; i < places.size(); ++i)
      keyed[i] = {points_[places[i]][dimension], places[i]};
    std::ranges::nth_element(keyed, keyed.begin() + left, {},
                             [](const auto& each) { return each.first; });
    for (std::size_t i = 0; i < places.size(); ++i) places[i] = keyed[i].second;
    return range.begin + left;
  }

  // NOLINTNEXTLINE(misc-no-recursion): each call halves the range.
  void finish(Range range) {
    if (range.size() <= group) return;
    const Index cut = split(range);
    finish({range.begin, cut});
    finish({cut, range.end});
  }

  const Points& points_;
  std::vector<std::uint32_t> order_;
};

/// Points in `KdOrder`, with what a search needs to rule most of them out: the box of each node,
/// and each leaf's points by coordinate, all as floats around an `origin`.
///
/// A node is a range of leaves. Its first child has the first half of them, and follows it at once.
class KdTree {
 public:
  static constexpr Index leaf = KdOrder::leaf;

  KdTree() = default;

  /// Trees that are searched together need one origin, which should lie among the points.
  KdTree(Points points, std::vector<double> origin, double unit)
      : points_{std::move(points)},
        origin_{std::move(origin)},
        unit_{unit},
        coordinates_(leaves() * leaf * dimensions()),
        boxes_(4 * leaves() * dimensions()) {
    for (Index point = 0; point < leaves() * leaf; ++point) {
      // The last leaf is filled up with its last point.
      const double* const values = points_[std::min(point, points_.size() - 1)];
      for (Index i = 0; i < dimensions(); ++i) {
        // Clamping moves no two points apart, and keeps squares finite.
        const double near = std::clamp((values[i] - origin_[i]) / unit_, -1e15, 1e15);
        coordinates_[(point / leaf * dimensions() + i) * leaf + point % leaf] =
            static_cast<float>(near);
      }
    }
    if (leaves() > 0) enclose(0, {0, leaves()});
  }

  [[nodiscard]] const Points& points() const { return points_; }
  [[nodiscard]] Index dimensions() const { return points_.dimensions; }
  [[nodiscard]] Index leaves() const { return ceil_div(points_.size(), leaf); }
  [[nodiscard]] const std::vector<double>& origin() const { return origin_; }
  [[nodiscard]] double unit() const { return unit_; }

  /// A row of `leaf` floats for each dimension.
  [[nodiscard]] const float* coordinates(Index number) const {
    return coordinates_.data() + number * dimensions() * leaf;
  }

  /// The least and the greatest value of each dimension in turn.
  [[nodiscard]] const float* box(Index node) const {
    return boxes_.data() + 2 * node * dimensions();
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): each call halves the range.
  void enclose(Index node, Range range) {
    float* const own = boxes_.data() + 2 * node * dimensions();
    if (range.size() == 1) {
      for (Index i = 0; i < dimensions(); ++i) {
        const auto [low, high] =
            std::ranges::minmax(std::span{coordinates(range.begin) + i * leaf, leaf});
        own[2 * i] = low;
        own[2 * i + 1] = high;
      }
      return;
    }
    const Index half = range.size() / 2;
    enclose(node + 1, {range.begin, range.begin + half});
    enclose(node + 2 * half, {range.begin + half, range.end});
    for (Index i = 0; i < 2 * dimensions(); i += 2) {
      own[i] = std::min(box(node + 1)[i], box(node + 2 * half)[i]);
      own[i + 1] = std::max(box(node + 1)[i + 1], box(node + 2 * half)[i + 1]);
    }
  }

  Points points_;
  std::vector<double> origin_;
  double unit_ = 1;
  Buffer<float> coordinates_;
  Buffer<float> boxes_;
};

}  // namespace lodemill::detail
