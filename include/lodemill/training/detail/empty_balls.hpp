#pragma once

#include "lodemill/data/detail/point_kernels.hpp"
#include "lodemill/data/detail/row_embedding.hpp"

namespace lodemill::detail {

/// Searches points for holes: empty balls with many points on their rim, on all sides. It starts
/// from probes, and moves each away from its rim while that improves it.
class EmptyBalls {
 public:
  using Point = RowEmbedding::Point;

  explicit EmptyBalls(PointSet points) : points_{std::move(points)} {}

  /// The rim of a ball at a random place has 1.5^(d / 2) - 1 points on average, in d dimensions.
  [[nodiscard]] double least_rim() const {
    return points_.dimensions() <= 2 ? 7 : points_.dimensions() <= 3 ? 10 : 16;
  }

  /// The number of points on the rim of the empty ball around `centre`.
  int rim_of(const Point& centre) {
    const float limit = rim_reach * measure(centre);
    return vectorized([&] {
      int count = 0;
      for (const float squared : std::span{squares_}.first(points_.size()))
        count += int{squared < limit};
      return count;
    });
  }

  /// The centre of the hole that `start` lies in, if there is one.
  std::optional<Point> climb(const Point& start) {
    Probe best = probe_at(start);
    float step = 0.25F;
    for (int round = 0; round < 10; ++round) {
      Point centre = best.centre;
      for (Index i = 0; i < points_.dimensions(); ++i) centre[i] += step * best.away[i];
      const Probe next = probe_at(centre);
      if (next.score > best.score)
        best = next;
      else
        step /= 2;
    }
    return best.score >= least_rim() ? std::optional{best.centre} : std::nullopt;
  }

  /// The squared distance to the nearest point.
  float measure(const Point& centre) {
    return LODEMILL_KERNEL(write_distances)(points_, centre.data(), squares_.data());
  }

 private:
  /// The rim reaches to this multiple of the squared radius.
  static constexpr float rim_reach = 1.5F;

  struct Probe {
    Point centre = {};
    double score = 0;  ///< The number of points on the rim, reduced as far as they lie on one side.
    Point away = {};   ///< A step of one radius away from them.
  };

  Probe probe_at(const Point& centre) {
    Probe probe{centre};
    const float least = measure(centre);
    double rim = 0;
    LODEMILL_KERNEL(sum_within)
    (points_, squares_.data(), rim_reach * least, probe.away.data(), rim);
    if (rim == 0) return probe;
    float length = 0;
    for (Index i = 0; i < points_.dimensions(); ++i) {
      probe.away[i] = centre[i] - probe.away[i] / static_cast<float>(rim);
      length += probe.away[i] * probe.away[i];
    }
    const float one_sided = std::sqrt(length / least);
    probe.score = rim * std::max(0.0F, 1 - one_sided);
    for (float& each : probe.away) each /= one_sided + 1e-6F;
    return probe;
  }

  PointSet points_;
  std::vector<float> squares_ = std::vector<float>(points_.padded_size());
};

}  // namespace lodemill::detail
