#pragma once

#include <lodemill/core/report.hpp>

/// The least time of five calls.
inline double best_seconds(const std::function<void()>& work) {
  double best = HUGE_VAL;
  for (int round = 0; round < 5; ++round) {
    lodemill::Stopwatch watch;
    work();
    best = std::min(best, watch.lap());
  }
  return best;
}
