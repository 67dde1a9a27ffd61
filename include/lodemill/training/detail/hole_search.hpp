#pragma once

#include "lodemill/training/detail/empty_balls.hpp"

namespace lodemill::detail {

/// The inverse of the Cholesky factor of the points' covariance, as `Holes::whitening`. It is empty
/// if they are hardly correlated.
inline std::vector<float> whitening_of(const PointSet& points) {
  const Index size = points.dimensions();
  std::vector factor(size, std::vector<double>(size));
  double strongest = 0;
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) {
      double sum = 0;
      for (Index k = 0; k < points.size(); ++k)
        sum += points[k][i * PointSet::block] * points[k][j * PointSet::block];
      sum /= static_cast<double>(points.size());
      if (j < i) strongest = std::max(strongest, std::abs(sum));
      for (Index k = 0; k < j; ++k) sum -= factor[i][k] * factor[j][k];
      factor[i][j] = j < i ? sum / factor[j][j] : std::sqrt(std::max(sum, 0.0) + 1e-5);
    }
  }
  std::vector<float> inverse;
  for (Index i = 0; strongest > 0.2 && i < size; ++i) {
    for (Index j = 0; j <= i; ++j) {
      double sum = i == j ? 1 : 0;
      for (Index k = j; k < i; ++k) sum -= factor[i][k] * inverse[k * (k + 1) / 2 + j];
      inverse.push_back(static_cast<float>(std::clamp(sum / factor[i][i], -1e4, 1e4)));
    }
  }
  return inverse;
}

/// Finds the holes among points that their cells cover. In over three dimensions, a hole that lacks
/// a tenth of the points is no wider than a cell, so the cells alone cannot show it.
///
/// It looks for `EmptyBalls` in all coordinates, in the whitened ones, and in each two, three or
/// four, from the midpoints of random pairs of points.
class HoleSearch {
 public:
  /// Holes are not looked for in more dimensions.
  static constexpr Index max_dimensions = 24;

  /// `points` are in a random order, and `some` are the first of them.
  HoleSearch(const PointSet& points, const PointSet& some)
      : dimensions_{points.dimensions()}, holes_{whitening_of(some)} {
    holes_.centres = holes_.weights = points_ =
        PointSet{holes_.whitening.empty() ? dimensions_ : 2 * dimensions_};
    Point point;
    for (Index i = 0; i < points.size(); ++i) {
      points.get(i, point.data());
      holes_.extend(point.data(), dimensions_);
      points_.add(point.data());
    }
  }

  Holes run(const Balls& cells) && {
    draw_probes(cells);
    for (const auto& axes : subspaces()) search(axes, std::ssize(axes) < 4 ? 1024 : 2048, 256, 2);
    std::vector<Index> axes(dimensions_);
    for (Index first = points_.dimensions() - dimensions_; first >= 0; first -= dimensions_) {
      std::iota(axes.begin(), axes.end(), first);
      search(axes, 4096, most_probes, std::min<Index>(24, 4 + points_.size() / 200));
    }
    return holes_.centres.size() > 0 ? std::move(holes_) : Holes{};
  }

 private:
  using Point = RowEmbedding::Point;
  static constexpr Index most_probes = 768;

  void draw_probes(const Balls& cells) {
    Random random{sampling_seed, 1};
    Point probe;
    Point other;
    for (Index left = std::min(most_probes, 2 * points_.size()); left > 0; --left) {
      points_.get(random.below(points_.size()), probe.data());
      points_.get(random.below(points_.size()), other.data());
      for (Index i = 0; i < points_.dimensions(); ++i) probe[i] = (probe[i] + other[i]) / 2;
      if (cell_novelty(cells, probe.data()) <= 1) probes_.push_back(probe);
    }
  }

  /// All pairs of coordinates, then triples and quadruples, while they are at most 70 in all.
  [[nodiscard]] std::vector<std::vector<Index>> subspaces() const {
    std::vector<std::vector<Index>> all;
    std::vector<std::vector<Index>> level(1);
    for (Index size = 1; size < std::min<Index>(5, dimensions_); ++size) {
      for (const auto& axes : std::exchange(level, {})) {
        for (Index axis = axes.empty() ? 0 : axes.back() + 1; axis < dimensions_; ++axis)
          level.emplace_back(axes).push_back(axis);
      }
      if (all.size() + level.size() > 70) break;
      if (size > 1) all.insert(all.end(), level.begin(), level.end());
    }
    return all;
  }

  static Point project(const Point& point, std::span<const Index> axes) {
    Point part{};
    for (std::size_t i = 0; i < axes.size(); ++i) part[i] = point[axes[i]];
    return part;
  }

  /// Searches the first `size` points, projected on `axes`. Of the first `probes` probes, it climbs
  /// from up to `tries`: those with the most points on their rim.
  void search(std::span<const Index> axes, Index size, Index probes, Index tries) {
    EmptyBalls balls{points_.project(axes, size)};
    std::vector<std::pair<int, Index>> starts;
    for (Index i = 0; i < std::min(probes, std::ssize(probes_)); ++i) {
      if (const int rim = balls.rim_of(project(probes_[i], axes)); rim >= 0.7 * balls.least_rim())
        starts.emplace_back(-rim, i);
    }
    std::ranges::sort(starts);
    std::optional<EmptyBalls> all;
    for (const auto& [rim, i] : starts) {
      if (LODEMILL_KERNEL(least_relative_distance)(holes_, probes_[i].data()) < 0.36F) continue;
      // A new point falls into each hole with a chance of about 1 in the number of points.
      if (tries-- == 0 || holes_.centres.size() >= std::min<Index>(48, 4 + points_.size() / 150) *
                                                       (std::ssize(axes) < dimensions_ ? 1 : 2) / 2)
        break;
      const auto centre = balls.climb(project(probes_[i], axes));
      if (!centre) continue;
      if (!all) all.emplace(points_.project(axes, points_.padded_size()));
      add(axes, *centre, 0.85F * std::sqrt(all->measure(*centre)));
    }
  }

  void add(std::span<const Index> axes, const Point& within, float radius) {
    if (!(radius > 1e-5F && radius < 1e6F)) return;
    Point centre{};
    Point weights{};
    for (std::size_t i = 0; i < axes.size(); ++i)
      std::tie(centre[axes[i]], weights[axes[i]]) = std::pair{within[i], 1 / radius};
    holes_.centres.add(centre.data());
    holes_.weights.add(weights.data());
  }

  Index dimensions_;
  Holes holes_;
  PointSet points_;  // With any whitened coordinates.
  std::vector<Point> probes_;
};

}  // namespace lodemill::detail
