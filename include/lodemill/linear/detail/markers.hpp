#pragma once

#include <atomic>

#include "lodemill/linear/detail/pilot_sample.hpp"
#include "lodemill/parallel/reductions.hpp"
#include "lodemill/training/detail/column_rules.hpp"

namespace lodemill::detail {

/// Looks for a value that may stand for "missing": any `Extremes::marker` in the pilot rows, and
/// negative nines in all other rows that training reads.
class MarkerSearch {
 public:
  explicit MarkerSearch(const PilotSample& pilot) {
    for (const FeatureSample& own : pilot.features) {
      if (std::ssize(own.values) < Extremes::min_values) continue;
      const bool has_zeros = std::ssize(own.values) + own.missing < pilot.rows();
      Extremes extremes;
      for (const double value : own.values) extremes.add(value);
      if (has_zeros) extremes.add(0);
      if (const auto value = extremes.marker(); value && !in_pilot_)
        in_pilot_ = Pair{static_cast<std::int32_t>(own.feature), *value};
      if (extremes.low >= 0) continue;
      lows_.resize(std::max(std::ssize(lows_), own.feature + 1));
      lows_[own.feature] = extremes.low;
    }
  }

  /// Thread-safe.
  void see(Index feature, double value) const {
    if (value <= -99) [[unlikely]]
      see_negative(feature, value);
  }

  /// The warning, or "". Collective.
  [[nodiscard]] std::string warning(const Communicator& ranks, const Schema& schema) const {
    if (in_pilot_) return marker_warning(schema.name(in_pilot_->column), in_pilot_->value);
    const Index found = all_reduce<Maximum>(ranks, found_.load());
    return found == 0
               ? ""
               : marker_warning(schema.name(found >> 32), -static_cast<double>(found & 0xffffffff));
  }

 private:
  [[gnu::noinline]] void see_negative(Index feature, double value) const {
    if ((feature < std::ssize(lows_) && lows_[feature] <= value / 2) || !is_minus_nines(value))
      return;
    const Index own = feature << 32 | static_cast<Index>(-value);
    for (Index known = found_; known < own && !found_.compare_exchange_weak(known, own);) {
    }
  }

  std::optional<Pair> in_pilot_;
  std::vector<double> lows_;  // Each feature's lowest value in the pilot, if that is negative.
  mutable std::atomic<Index> found_ = 0;  // The feature in the high half, and the nines in the low.
};

}  // namespace lodemill::detail
