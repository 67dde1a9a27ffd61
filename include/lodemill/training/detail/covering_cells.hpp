#pragma once

#include "lodemill/core/detail/select.hpp"
#include "lodemill/data/detail/point_kernels.hpp"
#include "lodemill/data/detail/row_embedding.hpp"

namespace lodemill::detail {

/// Covers points with the clusters of k-means, each with a radius of its own.
class CoveringCells {
 public:
  /// `points` are in a random order, and `some` are the first of them.
  CoveringCells(const PointSet& points, const PointSet& some)
      : points_{points},
        dimensions_{points.dimensions()},
        fitted_{points.size() - points.size() / 4} {
    seed(some);
  }

  /// Three quarters of the points give the centres and the ratios of the radii. The others then
  /// give the factor with which the cells hold 99% of new points.
  Balls run() && {
    for (int round = 0; round < 4; ++round) move_centres();
    set_radii();
    const auto factor = static_cast<float>(calibration());
    for (float& radius : cells_.radii) radius = std::min(radius * factor, 1e11F);
    return std::move(cells_);
  }

 private:
  using Point = RowEmbedding::Point;

  /// Seeds the centres farthest-first, with a random factor on each distance so that outliers do
  /// not take all seeds.
  void seed(const PointSet& some) {
    const Index size = std::min(some.size(), fitted_);
    std::vector<float> factors(size);
    Random random{sampling_seed, 0};
    for (float& factor : factors)
      factor = static_cast<float>(1 / std::sqrt(1.001 - random.uniform()));
    std::vector<float> gains(size, HUGE_VALF);
    std::vector<float> squares(some.padded_size());
    Point point;
    for (Index next = 0;
         cells_.centres.size() < std::clamp<Index>(fitted_ / 6, 1, 128) && gains[next] > 0;) {
      some.get(next, point.data());
      cells_.centres.add(point.data());
      LODEMILL_KERNEL(write_distances)(some, point.data(), squares.data());
      // Floats that are not negative are ordered as their bits are, whose maximum vectorises.
      next = vectorized([&] {
        std::int64_t best = 0;
        for (Index i = 0; i < size; ++i) {
          gains[i] = std::min(gains[i], squares[i] * factors[i]);
          best = std::max(best, std::int64_t{std::bit_cast<std::int32_t>(gains[i])} << 32 | i);
        }
        return best & 0xffffffff;
      });
    }
  }

  /// Calls `see(point, nearest centre)` for some points.
  template <class See>
  void assign(Range some, See see) const {
    const auto nearest = LODEMILL_KERNEL(nearest_point);
    Point point;
    for (Index i = some.begin; i < some.end; ++i) {
      points_.get(i, point.data());
      see(point, nearest(cells_.centres, point.data()));
    }
  }

  void move_centres() {
    std::vector<double> sums(cells_.centres.size() * (dimensions_ + 1));
    assign({0, std::min<Index>(fitted_, 6144)}, [&](const Point& point, NearestPoint centre) {
      double* const own = &sums[centre.index * (dimensions_ + 1)];
      for (Index i = 0; i < dimensions_; ++i) own[i] += point[i];
      ++own[dimensions_];
    });
    Point mean;
    for (Index cell = 0; cell < cells_.centres.size(); ++cell) {
      const double* const own = &sums[cell * (dimensions_ + 1)];
      if (own[dimensions_] == 0) continue;
      for (Index i = 0; i < dimensions_; ++i)
        mean[i] = static_cast<float>(own[i] / own[dimensions_]);
      cells_.centres.set(cell, mean.data());
    }
  }

  /// A radius is the root mean square distance of the cell's points. It is shrunk, with the weight
  /// of 8 points, towards the cells' median ratio of radius to the distance to the nearest other
  /// centre.
  void set_radii() {
    const Index count = cells_.centres.size();
    std::vector<double> sums(count);
    std::vector<double> others(count, -1);
    assign({0, fitted_}, [&](const Point& /*point*/, NearestPoint centre) {
      sums[centre.index] += centre.squared;
      ++others[centre.index];
    });
    std::vector<double> spacings;
    std::vector<double> shares;
    std::vector<float> squares(cells_.centres.padded_size());
    Point centre;
    for (Index cell = 0; cell < count; ++cell) {
      cells_.centres.get(cell, centre.data());
      LODEMILL_KERNEL(write_distances)(cells_.centres, centre.data(), squares.data());
      squares[cell] = HUGE_VALF;
      spacings.push_back(
          count > 1 ? 1e-10 + *std::min_element(squares.begin(), squares.begin() + count) : 1e-4);
      shares.push_back(sums[cell] / std::max(1.0, others[cell]) / spacings.back());
    }
    const double usual = std::max(0.01, nth_smallest(shares, shares.size() / 2));
    for (Index cell = 0; cell < count; ++cell) {
      const double mean =
          (sums[cell] + 8 * usual * spacings[cell]) / (std::max(0.0, others[cell]) + 8);
      cells_.radii.push_back(static_cast<float>(std::sqrt(std::max(mean, 1e-10))));
    }
  }

  /// The 99th percentile of the held-out points' relative distances, plus its standard error.
  [[nodiscard]] double calibration() const {
    std::vector<double> ratios{1};
    assign({fitted_, points_.size()}, [&](const Point& /*point*/, NearestPoint centre) {
      ratios.push_back(std::sqrt(centre.squared) / cells_.radii[centre.index]);
    });
    const double hundredth = static_cast<double>(ratios.size()) / 100;
    const auto above =
        static_cast<std::size_t>(std::max(0.0, hundredth - std::sqrt(hundredth) - 1));
    const double few_rows = 1 + 0.2 * std::max(0.0, 1 - hundredth / 2);
    return few_rows * std::max(1.0, nth_smallest(ratios, ratios.size() - 1 - above));
  }

  const PointSet& points_;
  Index dimensions_;
  Index fitted_;
  Balls cells_{PointSet{dimensions_}};
};

}  // namespace lodemill::detail
