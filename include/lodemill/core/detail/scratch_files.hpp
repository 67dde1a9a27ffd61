#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/core/detail/spill.hpp"

namespace lodemill::detail {

/// Keeps the large arrays of a run in files, and the process within a limit.
///
/// Each array is a shared mapping of a file that has no name, so it goes however the process ends.
/// The system may write its pages out and drop them at any time. But it counts those that it has
/// not against the process, and schedulers kill by that count. So each task, and a thread that
/// wakes every millisecond, looks at it, and hands the pages back when it nears the limit. That
/// loses no data.
class ScratchFiles final : public Spill, private std::pmr::memory_resource {
 public:
  /// The process is to grow by at most `limit` bytes from now on.
  ScratchFiles(std::filesystem::path folder, Index limit)
      : folder_{std::move(folder)},
        limit_{limit},
        status_{Descriptor::open("/proc/self/statm", O_RDONLY, "/proc/self/statm")} {
    static_cast<void>(open());
    start_ = resident();
    pool_.emplace(
        std::pmr::pool_options{.max_blocks_per_chunk = 64, .largest_required_pool_block = 1 << 16},
        static_cast<memory_resource*>(this));
    warden_ = std::thread{[this] { watch(); }};
  }

  ScratchFiles(const ScratchFiles&) = delete;
  ScratchFiles& operator=(const ScratchFiles&) = delete;
  ~ScratchFiles() override {
    {
      const std::scoped_lock guard{lock_};
      closing_ = true;
    }
    wake_.notify_one();
    warden_.join();
    pool_.reset();
  }

  /// Smaller arrays stay in memory while they take under an eighth of the limit, since they are the
  /// ones that come and go.
  void* allocate(std::size_t size) override {
    const auto bytes = static_cast<Index>(size);
    if (const std::scoped_lock guard{lock_}; bytes <= limit_ / 64 && kept_ + bytes <= limit_ / 8) {
      kept_ += bytes;
      return nullptr;
    }
    const std::scoped_lock guard{pool_lock_};
    return pool_->allocate(size, 64);
  }

  bool release(void* memory, std::size_t size) override {
    if (const std::scoped_lock guard{lock_}; !is_mapped(memory)) {
      kept_ -= static_cast<Index>(size);
      return false;
    }
    const std::scoped_lock guard{pool_lock_};
    pool_->deallocate(memory, size, 64);
    return true;
  }

  [[nodiscard]] const char* folder() const override { return folder_.c_str(); }

  void trim() override {
    const std::scoped_lock guard{lock_};
    if (Clock::now() - looked_ > std::chrono::microseconds{100}) hand_back();
  }

  /// The most bytes that the files have held, and that the process has grown by.
  [[nodiscard]] std::pair<Index, Index> peaks() const {
    const std::scoped_lock guard{lock_};
    return {most_stored_, most_grown_};
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Resident {
    Index all;
    Index files;
  };

  void* do_allocate(std::size_t size, std::size_t /*alignment*/) override {
    const Descriptor file = open();
    // Claiming the blocks now makes a full disk an error, where a write to the mapping would be a
    // signal.
    errno = posix_fallocate(file.number(), 0, static_cast<Index>(size));
    void* const memory =
        errno == 0 ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.number(), 0)
                   : MAP_FAILED;
    if (memory == MAP_FAILED) fail(name(), ": ", system_reason());
    madvise(memory, size, MADV_NOHUGEPAGE);  // Or one touch could count as two megabytes.
    const std::scoped_lock guard{lock_};
    // Reading ahead in each of many columns would fill the limit, again after every handing back.
    if (size < 8 << 20 || mappings_.size() > 64) madvise(memory, size, MADV_RANDOM);
    mappings_[memory] = size;
    most_stored_ = std::max(most_stored_, stored_ += static_cast<Index>(size));
    return memory;
  }

  void do_deallocate(void* memory, std::size_t size, std::size_t /*alignment*/) override {
    std::unique_lock guard{lock_};
    mappings_.erase(memory);
    stored_ -= static_cast<Index>(size);
    guard.unlock();
    munmap(memory, size);
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  /// With the lock held.
  [[nodiscard]] bool is_mapped(void* memory) const {
    const auto next = mappings_.upper_bound(memory);
    if (next == mappings_.begin()) return false;
    const auto [start, size] = *std::prev(next);
    return std::less<void*>{}(memory, static_cast<char*>(start) + size);
  }

  [[nodiscard]] std::string name() const { return concat("the scratch folder ", folder_.string()); }

  [[nodiscard]] Descriptor open() const {
    std::string path = folder_ / "lodemill-XXXXXX";
    // Network file systems have no unnamed files.
    if (const int unnamed = ::open(folder_.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
        unnamed >= 0)
      return {unnamed, name()};
    Descriptor file{mkostemp(path.data(), O_CLOEXEC), name()};
    unlink(path.c_str());
    return file;
  }

  [[nodiscard]] Resident resident() const {
    std::array<char, 128> text{};
    if (pread(status_.number(), text.data(), text.size() - 1, 0) < 0) return start_;
    char* next = text.data();
    std::array<Index, 3> bytes{};
    for (Index& each : bytes) each = std::strtoll(next, &next, 10) * sysconf(_SC_PAGESIZE);
    return {bytes[1], bytes[2]};
  }

  /// With the lock held.
  void hand_back() {
    looked_ = Clock::now();
    const auto [all, files] = resident();
    most_grown_ = std::max(most_grown_, all - start_.all);
    if (all - start_.all < limit_ / 2 || files - start_.files < limit_ / 4) return;
    for (const auto& [memory, size] : mappings_) madvise(memory, size, MADV_DONTNEED);
  }

  void watch() {
    std::unique_lock guard{lock_};
    while (!wake_.wait_for(guard, std::chrono::milliseconds{1}, [this] { return closing_; }))
      hand_back();
  }

  std::filesystem::path folder_;
  Index limit_;
  Descriptor status_;
  Resident start_{};
  mutable std::mutex lock_;
  std::condition_variable wake_;
  bool closing_ = false;
  Clock::time_point looked_;
  std::map<void*, std::size_t> mappings_;
  Index kept_ = 0;
  Index stored_ = 0;
  Index most_stored_ = 0;
  Index most_grown_ = 0;
  std::mutex pool_lock_;
  std::optional<std::pmr::unsynchronized_pool_resource> pool_;  // Lets small arrays share a file.
  std::thread warden_;
};

}  // namespace lodemill::detail
