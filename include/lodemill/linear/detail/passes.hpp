#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <vector>

#include "lodemill/core/threads.hpp"
#include "lodemill/linear/detail/batch.hpp"
#include "lodemill/linear/detail/problem.hpp"

namespace lodemill::detail {

/// Passes over this rank's rows. As many as fit in the cache are kept; the rest are read again.
class Passes {
 public:
  Passes(const LinearProblem& problem, int threads, Index cache_bytes)
      : problem_{problem},
        threads_{threads},
        room_{cache_bytes},
        kept_(problem.source.parts()),
        scratch_(threads) {}

  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] Index count() const { return count_; }

  /// Calls `visit(batch, thread)` on batches that hold each row once, in no fixed order.
  void run(const std::function<void(const Batch&, int)>& visit) {
    ++count_;
    parallel_for(threads_, std::ssize(kept_), [&](Index part, int thread) {
      if (const auto& kept = kept_[part]) return visit(*kept, thread);
      Batch& batch = scratch_[thread];
      batch.clear();
      problem_.source.read_part(part, problem_.appender(batch));
      if (room_ > 0 && (room_ -= batch.bytes()) >= 0) kept_[part] = batch;
      visit(batch, thread);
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
