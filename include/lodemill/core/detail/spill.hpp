#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

namespace lodemill::detail {

/// Somewhere other than the heap for large `Buffer`s. Thread-safe.
class Spill {
 public:
  /// Smaller arrays never come here.
  static constexpr std::size_t least_bytes = 1024;

  virtual ~Spill() = default;

  [[nodiscard]] virtual const char* folder() const = 0;

  /// Memory aligned to a cache line, or null if this array is to go on the heap after all.
  virtual void* allocate(std::size_t bytes) = 0;

  /// Hears of every array that `allocate` was asked for. Returns false if it is on the heap.
  virtual bool release(void* memory, std::size_t bytes) = 0;

  /// Gives memory back if that is due. For each task, and for a loop that jumps about in large
  /// arrays.
  virtual void trim() = 0;
};

/// While it lives, the `Buffer`s that this thread makes use a spill, as do those of its
/// `parallel_for` tasks. So a reader, a sort or an exchange works beyond memory without knowing of
/// it.
class SpillScope {
 public:
  explicit SpillScope(std::shared_ptr<Spill> spill)
      : own_{std::move(spill)}, outer_{std::exchange(current_, &own_)} {}
  SpillScope(const SpillScope&) = delete;
  SpillScope& operator=(const SpillScope&) = delete;
  ~SpillScope() { current_ = outer_; }

  /// This thread's, or null.
  static std::shared_ptr<Spill> current() { return current_ != nullptr ? *current_ : nullptr; }

 private:
  static inline thread_local const std::shared_ptr<Spill>* current_ = nullptr;

  std::shared_ptr<Spill> own_;
  const std::shared_ptr<Spill>* outer_;
};

/// Where this thread's scratch files go: with its spill, or else in TMPDIR.
inline std::string scratch_folder() {
  if (const auto spill = SpillScope::current()) return spill->folder();
  const char* const named = std::getenv("TMPDIR");
  return named != nullptr && *named != '\0' ? named : "/tmp";
}

}  // namespace lodemill::detail
