#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <memory_resource>
#include <mutex>
#include <thread>

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/detail/descriptor.hpp"

namespace lodemill::detail {

/// Keeps the large arrays of a run in files, and the process within a memory limit.
///
/// Each array is a shared mapping of an unnamed file, which vanishes however the process ends. Its
/// cached pages count towards the resident set size, by which job schedulers kill. So each task,
/// and a thread that wakes every millisecond, checks that size and releases the pages when it
/// nears the limit. That loses no data.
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
    monitor_ = std::thread{[this] { watch(); }};
  }

  ScratchFiles(const ScratchFiles&) = delete;
  ScratchFiles& operator=(const ScratchFiles&) = delete;
  ~ScratchFiles() override {
    {
      const std::scoped_lock guard{lock_};
      closing_ = true;
    }
    wake_.notify_one();
    monitor_.join();
    pool_.reset();
  }

  /// Small arrays are short-lived, so they stay on the heap, up to an eighth of the limit in all.
  void* allocate(std::size_t size) override {
    const auto bytes = static_cast<Index>(size);
    if (const std::scoped_lock guard{lock_};
        bytes <= limit_ / 64 && heap_bytes_ + bytes <= limit_ / 8) {
      heap_bytes_ += bytes;
      return nullptr;
    }
    const std::scoped_lock guard{pool_lock_};
    return pool_->allocate(size, 64);
  }

  bool release(void* memory, std::size_t size) override {
    if (const std::scoped_lock guard{lock_}; !is_mapped(memory)) {
      heap_bytes_ -= static_cast<Index>(size);
      return false;
    }
    const std::scoped_lock guard{pool_lock_};
    pool_->deallocate(memory, size, 64);
    return true;
  }

  [[nodiscard]] const char* folder() const override { return folder_.c_str(); }

  void trim() override {
    const std::scoped_lock guard{lock_};
    if (Clock::now() - last_check_ > std::chrono::microseconds{100}) release_pages();
  }

  /// The peak size of the files and the peak growth of the resident set, in bytes.
  [[nodiscard]] std::pair<Index, Index> peaks() const {
    const std::scoped_lock guard{lock_};
    return {peak_stored_, peak_growth_};
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Resident {
    Index all;
    Index files;
  };

  void* do_allocate(std::size_t size, std::size_t /*alignment*/) override {
    const Descriptor file = open();
    // Allocating the blocks now makes a full disk an error, instead of a SIGBUS on a later write.
    errno = posix_fallocate(file.number(), 0, static_cast<Index>(size));
    void* const memory =
        errno == 0 ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.number(), 0)
                   : MAP_FAILED;
    if (memory == MAP_FAILED) fail(name(), ": ", system_reason());
    madvise(memory, size, MADV_NOHUGEPAGE);  // Or one touch could count as two megabytes.
    const std::scoped_lock guard{lock_};
    // Read-ahead in each of many columns would fill the limit again after every release.
    if (size < 8 << 20 || mappings_.size() > 64) madvise(memory, size, MADV_RANDOM);
    mappings_[memory] = size;
    peak_stored_ = std::max(peak_stored_, stored_ += static_cast<Index>(size));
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
  void release_pages() {
    last_check_ = Clock::now();
    const auto [all, files] = resident();
    peak_growth_ = std::max(peak_growth_, all - start_.all);
    if (all - start_.all < limit_ / 2 || files - start_.files < limit_ / 4) return;
    for (const auto& [memory, size] : mappings_) madvise(memory, size, MADV_DONTNEED);
  }

  void watch() {
    std::unique_lock guard{lock_};
    while (!wake_.wait_for(guard, std::chrono::milliseconds{1}, [this] { return closing_; }))
      release_pages();
  }

  std::filesystem::path folder_;
  Index limit_;
  Descriptor status_;
  Resident start_{};
  mutable std::mutex lock_;
  std::condition_variable wake_;
  bool closing_ = false;
  Clock::time_point last_check_;
  std::map<void*, std::size_t> mappings_;
  Index heap_bytes_ = 0;
  Index stored_ = 0;
  Index peak_stored_ = 0;
  Index peak_growth_ = 0;
  std::mutex pool_lock_;
  std::optional<std::pmr::unsynchronized_pool_resource> pool_;  // Lets small arrays share a file.
  std::thread monitor_;
};

}  // namespace lodemill::detail
