#pragma once

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <lodemill/core/observer.hpp>
#include <lodemill/core/report.hpp>
#include <string>

#include "summary.hpp"

namespace cli {

/// Shows a run's progress on standard error: as a bar on a terminal, and else as a line now and
/// then.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (terminal_ && shown_) std::cerr << "\r\x1b[K";
  }

  void show(const lm::Progress& progress) {
    waited_ += watch_.lap();
    if (waited_ < (terminal_ ? 0.1 : 5.0)) return;
    waited_ = 0;
    shown_ = true;
    const std::string words = fixed(100 * progress.fraction, 0) + "% " +
                              std::string{progress.phase} + ' ' + std::to_string(progress.step) +
                              (progress.loss ? ", loss " + fixed(*progress.loss, 5) : "");
    std::string bar(static_cast<std::size_t>(30 * std::clamp(progress.fraction, 0.0, 1.0)), '#');
    bar.resize(30, ' ');
    std::cerr << (terminal_ ? "\r[" + bar + "] " + words + "\x1b[K" : words + '\n');
  }

 private:
  bool terminal_ = isatty(STDERR_FILENO) == 1;
  bool shown_ = false;
  double waited_ = 0;
  lm::Stopwatch watch_;
};

}  // namespace cli
