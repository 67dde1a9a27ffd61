#pragma once

#include <atomic>

#include "lodemill/core/threads.hpp"
#include "lodemill/linear/detail/problem.hpp"

namespace lodemill::detail {

/// Passes over this rank's rows. Up to `cache_bytes` of them are cached; the rest are read again.
class Passes {
 public:
  Passes(const LinearProblem& problem, int threads, Index cache_bytes)
      : problem_{problem},
        threads_{threads},
        room_{cache_bytes},
        kept_(problem.source.parts()),
        scratch_(threads) {}

  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] Index parts() const { return std::ssize(kept_); }
  [[nodiscard]] Index count() const { return count_; }

  /// Calls `visit(batch, part, thread)` for each part, in no fixed order. A part has the same rows
  /// in every pass.
  void run(const std::function<void(const Batch&, Index, int)>& visit) {
    ++count_;
    parallel_for(threads_, std::ssize(kept_), [&](Index part, int thread) {
      if (const auto& kept = kept_[part]) return visit(*kept, part, thread);
      Batch& batch = scratch_[thread];
      batch.clear();
      problem_.append_part(part, batch);
      if (room_ > 0 && (room_ -= batch.bytes()) >= 0) kept_[part] = batch;
      visit(batch, part, thread);
    });
  }

 private:
  const LinearProblem& problem_;
  int threads_;
  std::atomic<Index> room_;
  std::vector<std::optional<Batch>> kept_;
  std::vector<PerThread<Batch>> scratch_;
  Index count_ = 0;
};

}  // namespace lodemill::detail
