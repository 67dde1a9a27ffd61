#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/detail/select.hpp"
#include "lodemill/core/threads.hpp"

namespace lodemill::detail {

/// The most columns of a clustering. A point of that many coordinates fits on the stack.
inline constexpr Index max_cluster_columns = 4096;

/// Points in row-major order, each with a number that breaks ties, such as that of its row.
struct Points {
  Index dimensions = 0;
  Buffer<double> values = {};
  Buffer<std::uint32_t> rows = {};

  [[nodiscard]] Index size() const { return std::ssize(rows); }
  const double* operator[](Index point) const { return values.data() + point * dimensions; }

  void push_back(const double* point, std::uint32_t row) {
    values.insert(values.end(), point, point + dimensions);
    rows.push_back(row);
  }

  /// The points at the given indices, in that order.
  [[nodiscard]] Points select(std::span<const std::uint32_t> indices) const {
    Points chosen{dimensions, Buffer<double>(indices.size() * dimensions),
                  Buffer<std::uint32_t>(indices.size())};
    for (std::size_t i = 0; i < indices.size(); ++i) {
      std::copy_n((*this)[indices[i]], dimensions, chosen.values.data() + i * dimensions);
      chosen.rows[i] = rows[indices[i]];
    }
    return chosen;
  }
};

/// The exact distance that ranks neighbours. Never inlined, so that all callers get the same bits.
[[gnu::noinline]] inline double squared_distance(const double* a, const double* b,
                                                 Index dimensions) {
  double even = 0;
  double odd = 0;
  Index i = 0;
  for (; i + 1 < dimensions; i += 2) {
    even += (a[i] - b[i]) * (a[i] - b[i]);
    odd += (a[i + 1] - b[i + 1]) * (a[i + 1] - b[i + 1]);
  }
  return even + odd + (i < dimensions ? (a[i] - b[i]) * (a[i] - b[i]) : 0);
}

/// The dimension of greatest variance among some points, estimated from up to 128 of them.
inline Index widest_dimension(const Points& points, std::span<const std::uint32_t> indices) {
  const Index stride = ceil_div(std::ssize(indices), 128);
  std::pair<double, Index> widest{-1, 0};
  for (Index dimension = 0; dimension < points.dimensions; ++dimension) {
    double count = 0;
    double sum = 0;
    double squares = 0;
    for (Index i = 0; i < std::ssize(indices); i += stride, ++count) {
      const double offset = points[indices[i]][dimension] - points[indices[0]][dimension];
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

  KdOrder(const Points& points, int threads)
      : points_{points}, order_(points.size()), keys_(points.size()) {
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
    const auto indices = std::span{order_}.subspan(range.begin, range.size());
    const Index dimension = widest_dimension(points_, indices);
    const auto keys = std::span{keys_}.subspan(range.begin, range.size());
    for (std::size_t i = 0; i < indices.size(); ++i) keys[i] = points_[indices[i]][dimension];
    select_nth(keys, left, [indices](Index i, Index j) { std::swap(indices[i], indices[j]); });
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
  Buffer<double> keys_;
};

/// A kd-tree of points in `KdOrder`. It has each node's bounding box, and each leaf's coordinates
/// as floats, dimension by dimension. Those are offsets from a point of the leaf, so that they
/// resolve a tight cluster however far it lies from the others.
///
/// A node is a range of leaves. Its first child has the first half of them, and follows it at once.
class KdTree {
 public:
  static constexpr Index leaf = KdOrder::leaf;

  KdTree() = default;

  /// Trees that are searched together need the same `unit`: about the points' standard deviation.
  KdTree(Points points, double unit)
      : points_{std::move(points)},
        unit_{unit},
        scale_{1 / unit},
        coordinates_(leaves() * leaf * dimensions()),
        radii_(leaves()),
        boxes_(4 * leaves() * dimensions()) {
    for (Index point = 0; point < leaves() * leaf; ++point) {
      to_floats(padded(point), centre(point / leaf),
                &coordinates_[point / leaf * dimensions() * leaf + point % leaf], leaf);
      radii_[point / leaf] = std::max(radii_[point / leaf], from_centre(point));
    }
    if (leaves() > 0) compute_boxes(0, {0, leaves()});
  }

  /// Frees all but the points, after the last search.
  void keep_only_points() {
    coordinates_ = Buffer<float>{};
    boxes_ = Buffer<double>{};
  }

  [[nodiscard]] const Points& points() const { return points_; }
  [[nodiscard]] Index dimensions() const { return points_.dimensions; }
  [[nodiscard]] Index leaves() const { return ceil_div(points_.size(), leaf); }
  [[nodiscard]] Range points_in(Range some) const {
    return {some.begin * leaf, std::min(points_.size(), some.end * leaf)};
  }
  [[nodiscard]] double unit() const { return unit_; }

  /// The offset of `point` from `origin`, in units. Clamping keeps squares finite, and lengthens no
  /// distance.
  void to_floats(const double* point, const double* origin, float* offsets,
                 Index stride = 1) const {
    for (Index i = 0; i < dimensions(); ++i) {
      const auto offset = static_cast<float>((point[i] - origin[i]) * scale_);
      const float raised = offset > -1e15F ? offset : -1e15F;
      offsets[i * stride] = raised < 1e15F ? raised : 1e15F;
    }
  }

  [[nodiscard]] const double* centre(Index number) const {
    return padded(number * leaf + leaf / 2);
  }

  /// In units: a point's distance from its leaf's centre, and the greatest such distance in a leaf.
  [[nodiscard]] double from_centre(Index point) const {
    return std::sqrt(squared_distance(padded(point), centre(point / leaf), dimensions())) * scale_;
  }
  [[nodiscard]] double radius(Index number) const { return radii_[number]; }

  /// A row of `leaf` offsets from the centre for each dimension.
  [[nodiscard]] const float* coordinates(Index number) const {
    return coordinates_.data() + number * dimensions() * leaf;
  }

  /// A node's bounding box: the minimum of each dimension, and then the maximum of each.
  [[nodiscard]] const double* box(Index node) const {
    return boxes_.data() + 2 * node * dimensions();
  }

 private:
  /// The last leaf is padded with its last point.
  [[nodiscard]] const double* padded(Index point) const {
    return points_[std::min(point, points_.size() - 1)];
  }

  // NOLINTNEXTLINE(misc-no-recursion): each call halves the range.
  void compute_boxes(Index node, Range range) {
    double* const own = boxes_.data() + 2 * node * dimensions();
    const Index half = range.size() / 2;
    if (half > 0) {
      compute_boxes(node + 1, {range.begin, range.begin + half});
      compute_boxes(node + 2 * half, {range.begin + half, range.end});
    }
    std::fill_n(own, dimensions(), HUGE_VAL);
    std::fill_n(own + dimensions(), dimensions(), -HUGE_VAL);
    const auto include = [&](const double* point) {
      for (Index i = 0; i < dimensions(); ++i) {
        own[i] = std::min(own[i], point[i]);
        own[dimensions() + i] = std::max(own[dimensions() + i], point[i]);
      }
    };
    if (half == 0) {
      for (Index point = 0; point < leaf; ++point) include(padded(range.begin * leaf + point));
      return;
    }
    for (const Index child : {node + 1, node + 2 * half}) {
      include(box(child));
      include(box(child) + dimensions());
    }
  }

  Points points_;
  double unit_ = 1;
  double scale_ = 1;
  Buffer<float> coordinates_;
  std::vector<double> radii_;
  Buffer<double> boxes_;
};

}  // namespace lodemill::detail
