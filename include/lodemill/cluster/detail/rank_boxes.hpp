#pragma once

#include "lodemill/cluster/detail/kd_tree.hpp"
#include "lodemill/cluster/detail/periods.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill::detail {

/// The bounding box of each rank's points. In a periodic dimension it may cross the boundary.
class RankBoxes {
 public:
  /// Collective.
  RankBoxes(const Communicator& ranks, const Points& points, const Periods& periods)
      : dimensions_{points.dimensions} {
    std::vector<double> box(2 * dimensions_);
    for (Index i = 0; i < dimensions_; ++i) {
      spans_.push_back(periods.span(i));
      // A sample finds the gap: any cut gives a true box, and a good one a small box.
      std::uint64_t occupancy = 0;
      for (Index point = 0; periods[i] > 0 && point < points.size();
           point += 1 + points.size() / 4096)
        occupancy |= occupancy_bit(points[point][i], periods[i]);
      const double cut = periods[i] > 0 ? widest_gap(occupancy, periods[i]) : -HUGE_VAL;
      double low = HUGE_VAL;
      double high = -HUGE_VAL;
      for (Index point = 0; point < points.size(); ++point) {
        const double value = points[point][i] + (points[point][i] < cut ? spans_[i] : 0);
        low = std::min(low, value);
        high = std::max(high, value);
      }
      const double turn = low >= spans_[i] && points.size() > 0 ? spans_[i] : 0;
      const double rounding = periods[i] * 1e-15;
      box[2 * i] = low - turn - rounding;
      box[2 * i + 1] = high - turn + rounding;
    }
    boxes_ = all_gather(ranks, box).take();
  }

  /// The squared distance of a point in the periodic box from a rank's box.
  [[nodiscard]] double squared_gap(int rank, const double* point) const {
    return squared_gap(rank, point, point, 1);
  }

  /// The squared distance between the boxes of two ranks.
  [[nodiscard]] double squared_gap(int rank, int other) const {
    return box(other)[0] > box(other)[1] ? HUGE_VAL
                                         : squared_gap(rank, box(other), box(other) + 1, 2);
  }

 private:
  [[nodiscard]] const double* box(int rank) const { return &boxes_[2 * dimensions_ * rank]; }

  [[nodiscard]] double squared_gap(int rank, const double* lows, const double* highs,
                                   Index stride) const {
    const double* const own = box(rank);
    if (own[0] > own[1]) return HUGE_VAL;
    double sum = 0;
    for (Index i = 0; i < dimensions_; ++i) {
      const double gap =
          interval_gap(own[2 * i], own[2 * i + 1], lows[i * stride], highs[i * stride], spans_[i]);
      sum += gap * gap;
    }
    return sum * (1 - 1e-9);
  }

  Index dimensions_;
  std::vector<double> spans_;
  Buffer<double> boxes_;  // For each rank and dimension, the least and the greatest coordinate.
};

}  // namespace lodemill::detail
