#pragma once

#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "lodemill/core/index.hpp"

namespace lodemill {

/// What every trainer reports. Times are this rank's, in seconds.
struct Report {
  Index rows = 0;  ///< On all ranks together.
  int ranks = 1;
  int threads = 1;
  double read_seconds = 0;
  double fit_seconds = 0;               ///< All the work after reading.
  bool stopped = false;                 ///< An observer ended the run early.
  std::vector<std::string> notes = {};  ///< What was taken for granted, such as the header.
  std::vector<std::string> warnings = {};
};

/// What `train` returns.
template <class Model, class ModelReport>
struct Trained {
  Model model;
  ModelReport report;
};

class Stopwatch {
 public:
  /// The seconds since construction or the last lap.
  double lap() {
    const auto now = Clock::now();
    return std::chrono::duration<double>(now - std::exchange(start_, now)).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace lodemill
