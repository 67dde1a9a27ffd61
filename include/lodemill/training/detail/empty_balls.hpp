#pragma once

#include "lodemill/data/detail/novelty_impl.hpp"

namespace lodemill::detail {

/// Finds the holes among points that their cells cover. In over three dimensions, a hole that lacks
/// a tenth of the points is no wider than a cell, so the cells alone cannot show it.
///
/// A hole is an empty ball with many points on its rim, on all sides. The search starts from
/// midpoints of random pairs, and moves each away from its rim while that improves it.
class EmptyBalls {
 public:
  /// `some` are the first of the `points`, and guide the search.
  EmptyBalls(const PointSet& points, const PointSet& some) : points_{points}, some_{some} {}

  Balls run(const Balls& cells) && {
    // A new point falls into each ball with a chance of about 1 in the number of points.
    Index tries = std::min<Index>(32, 4 + points_.size() / 150);
    for (const Probe& probe : probes(cells)) {
      if (LODEMILL_KERNEL(least_relative_distance)(holes_, probe.centre.data()) < 0.36F) continue;
      if (probe.rim < least_rim / 2 || tries-- == 0) break;
      if (const Probe best = climb(probe); best.score >= least_rim) add(best.centre);
    }
    return std::move(holes_);
  }

 private:
  using Point = RowEmbedding::Point;

  /// The rim reaches to this multiple of the squared radius.
  static constexpr float rim_reach = 1.5F;
  static constexpr double least_rim = 16;

  struct Probe {
    Point centre = {};
    double rim = 0;    ///< The number of points on the rim.
    double score = 0;  ///< That, reduced as far as they lie on one side.
    Point away = {};   ///< A step of one radius away from them.
  };

  /// Midpoints within the cells, those with the fullest rim first.
  std::vector<Probe> probes(const Balls& cells) {
    std::vector<Probe> found;
    Random random{sampling_seed, 1};
    for (Index left = std::min<Index>(768, some_.size()); left > 0; --left) {
      Probe probe;
      const float* const first = some_[random.below(some_.size())];
      const float* const second = some_[random.below(some_.size())];
      for (Index i = 0; i < some_.dimensions(); ++i)
        probe.centre[i] = (first[i * PointSet::block] + second[i * PointSet::block]) / 2;
      if (cell_novelty(cells, probe.centre.data()) > 1) continue;
      const float limit = rim_reach * measure(some_, probe.centre);
      probe.rim = vectorized([&] {
        int count = 0;
        for (const float squared : std::span{squares_}.first(some_.size()))
          count += int{squared < limit};
        return count;
      });
      found.push_back(probe);
    }
    std::ranges::stable_sort(found, std::greater{}, &Probe::rim);
    return found;
  }

  Probe climb(const Probe& start) {
    Probe best = look_from(start.centre);
    float step = 0.25F;
    for (int round = 0; round < 10; ++round) {
      Point centre = best.centre;
      for (Index i = 0; i < some_.dimensions(); ++i) centre[i] += step * best.away[i];
      const Probe next = look_from(centre);
      if (next.score > best.score)
        best = next;
      else
        step /= 2;
    }
    return best;
  }

  Probe look_from(const Point& centre) {
    Probe probe{centre};
    const float least = measure(some_, centre);
    LODEMILL_KERNEL(sum_within)
    (some_, squares_.data(), rim_reach * least, probe.away.data(), probe.rim);
    if (probe.rim == 0) return probe;
    float length = 0;
    for (Index i = 0; i < some_.dimensions(); ++i) {
      probe.away[i] = centre[i] - probe.away[i] / static_cast<float>(probe.rim);
      length += probe.away[i] * probe.away[i];
    }
    const float one_sided = std::sqrt(length / least);
    probe.score = probe.rim * std::max(0.0F, 1 - one_sided);
    for (float& each : probe.away) each /= one_sided + 1e-6F;
    return probe;
  }

  /// Leaves the squared distances to `points` in `squares_`, and returns the least.
  float measure(const PointSet& points, const Point& centre) {
    return LODEMILL_KERNEL(write_distances)(points, centre.data(), squares_.data());
  }

  void add(const Point& centre) {
    const float radius = 0.85F * std::sqrt(measure(points_, centre));
    if (!(radius > 1e-5F)) return;
    holes_.centres.add(centre.data());
    holes_.radii.resize(holes_.centres.padded_size(), 1);
    holes_.radii[holes_.centres.size() - 1] = radius;
  }

  const PointSet& points_;
  const PointSet& some_;
  std::vector<float> squares_ = std::vector<float>(points_.padded_size());
  Balls holes_{PointSet{points_.dimensions()}};
};

}  // namespace lodemill::detail
