#pragma once

#include <chrono>

#include "lodemill/core/fields.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill {

/// The vector instructions that kernels are compiled for. The baseline is SSE2 on x86-64, and NEON
/// on Arm.
enum class Instructions { baseline, avx2, avx512 };
constexpr auto names_of(Instructions) { return std::array{"baseline", "avx2", "avx512"}; }

/// What every trainer reports. Times are this rank's.
struct Report {
  LODEMILL_FIELD(Index, rows, "The number of training rows, over all ranks") = 0;
  LODEMILL_FIELD(int, ranks, "The number of MPI ranks") = 1;
  LODEMILL_FIELD(int, threads, "The number of threads on this rank") = 1;
  LODEMILL_FIELD(Instructions, instructions, "The instruction set that all ranks used") = {};
  LODEMILL_FIELD(double, read_seconds, "Seconds spent reading the file") = 0;
  LODEMILL_FIELD(double, fit_seconds, "Seconds spent training, without reading") = 0;
  bool stopped = false;                 ///< An observer ended the run early.
  std::vector<std::string> notes = {};  ///< What was assumed, such as which line is the header.
  std::vector<std::string> warnings = {};
};

/// The report of a trainer that runs in epochs.
struct EpochReport : Report {
  using Base = Report;
  LODEMILL_FIELD(Index, epochs, "The number of epochs run, including those before resuming") = 0;
  LODEMILL_FIELD(std::vector<double>, losses, "The mean training loss of each epoch") = {};
  LODEMILL_FIELD(double, epoch_seconds, "Seconds spent in epochs since starting or resuming") = 0;
};

/// What a trainer's `train` returns: the model, and the report of the run.
template <class Model, class ModelReport>
struct Trained {
  Model model;
  ModelReport report;
};

/// Measures elapsed wall-clock time.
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
