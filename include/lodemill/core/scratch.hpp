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
#include <mutex>
#include <thread>
#include <utility>

#include "lodemill/core/descriptor.hpp"
#include "lodemill/core/spill.hpp"

namespace lodemill::detail {

/// Keeps the large arrays of a run in files, and the process within a limit.
///
/// Each array is a shared mapping of a file that has no name, so it goes however the process ends.
/// The system may write its pages out and drop them at any time. But it counts those that it has
/// not against the process, and schedulers kill by that count. So a sleeping thread looks at it
/// every millisecond, and hands the pages back when it nears the limit. That loses no data.
class ScratchFiles final : public Spill {
 public:
  /// The process is to grow by at most `limit` bytes from now on.
  ScratchFiles(std::filesystem::path folder, Index limit)
      : folder_{std::move(folder)},
        limit_{limit},
        status_{Descriptor::open("/proc/self/statm", O_RDONLY, "/proc/self/statm")} {
    static_cast<void>(open());
    start_ = resident();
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
  }

  /// Smaller arrays stay in memory while they take under an eighth of the limit, since they are the
  /// ones that come and go.
  void* allocate(std::size_t size) override {
    const auto bytes = static_cast<Index>(size);
    if (const std::scoped_lock guard{lock_}; bytes <= limit_ / 64 && kept_ + bytes <= limit_ / 8) {
      kept_ += bytes;
      return nullptr;
    }
    const Descriptor file = open();
    // Claiming the blocks now makes a full disk an error, where a write to the mapping would be a
    // signal.
    errno = posix_fallocate(file.number(), 0, bytes);
    void* const memory =
        errno == 0 ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.number(), 0)
                   : MAP_FAILED;
    if (memory == MAP_FAILED) fail(name(), ": ", system_reason());
    madvise(memory, size, MADV_NOHUGEPAGE);  // Or one touch could count as two megabytes.
    const std::scoped_lock guard{lock_};
    mappings_[memory] = size;
    most_stored_ = std::max(most_stored_, stored_ += bytes);
    return memory;
  }

  bool release(void* memory, std::size_t size) override {
    std::unique_lock guard{lock_};
    const bool mapped = mappings_.erase(memory) > 0;
    (mapped ? stored_ : kept_) -= static_cast<Index>(size);
    guard.unlock();
    if (mapped) munmap(memory, size);
    return mapped;
  }

  void trim() override {
    const std::scoped_lock guard{lock_};
    hand_back();
  }

  /// The most bytes that the files have held, and that the process has grown by outside them.
  [[nodiscard]] std::pair<Index, Index> peaks() const {
    const std::scoped_lock guard{lock_};
    return {most_stored_, most_private_};
  }

 private:
  struct Resident {
    Index all;
    Index files;
  };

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
    const auto [all, files] = resident();
    most_private_ = std::max(most_private_, all - files - (start_.all - start_.files));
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
  std::map<void*, std::size_t> mappings_;
  Index kept_ = 0;
  Index stored_ = 0;
  Index most_stored_ = 0;
  Index most_private_ = 0;
  std::thread warden_;
};

}  // namespace lodemill::detail
