#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <filesystem>

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// Where a chain of symbolic links ends. It ends early at one of the process's own descriptors,
/// such as /dev/stdout or /proc/self/fd/3, whose link may name no file, or a file that has moved.
struct LinkTarget {
  explicit LinkTarget(const std::filesystem::path& start) : path{std::filesystem::absolute(start)} {
    namespace fs = std::filesystem;
    std::error_code ignored;
    constexpr int most_links = 40;
    for (int links = 0; links < most_links; ++links) {
      for (const char* folder : {"/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"}) {
        const std::string name = path.filename();
        int number = 0;
        if (std::from_chars(name.data(), name.data() + name.size(), number).ec == std::errc{} &&
            (path.parent_path() == folder || fs::equivalent(path.parent_path(), folder, ignored)))
          descriptor = number;
      }
      if (descriptor || !fs::is_symlink(path, ignored)) return;
      path = path.parent_path() / fs::read_symlink(path);
    }
  }

  std::filesystem::path path;
  std::optional<int> descriptor;
};

/// An open file whose operations finish or throw an `Error` that names it.
class Descriptor {
 public:
  Descriptor() = default;

  /// Owns the descriptor that `open` or a similar call returned. Throws if it is negative.
  Descriptor(int number, std::string name) : number_{number}, name_{std::move(name)} {
    if (number_ < 0) failed();
  }

  static Descriptor open(const std::filesystem::path& path, int flags, std::string name) {
    return {::open(path.c_str(), flags | O_CLOEXEC, 0666), std::move(name)};
  }

  /// Shares the position and the mode of one of the process's descriptors.
  static Descriptor duplicate(int number, std::string name) {
    return {fcntl(number, F_DUPFD_CLOEXEC, 0), std::move(name)};
  }

  /// Opens for sequential reading. Standard input and inherited pipes or sockets keep their
  /// position: reopening would rewind a file, and fail on a socket.
  static Descriptor open_input(const std::filesystem::path& path) {
    std::error_code ignored;
    const auto own = path.empty() ? std::nullopt : LinkTarget{path}.descriptor;
    return own && (*own == STDIN_FILENO || !std::filesystem::is_regular_file(path, ignored))
               ? duplicate(*own, path.string())
               : open(path, O_RDONLY, path.string());
  }

  Descriptor(Descriptor&& other) noexcept { *this = std::move(other); }
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    std::swap(name_, other.name_);
    return *this;
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  [[nodiscard]] int number() const { return number_; }

  /// Reads the next bytes, and returns how many: 0 at the end.
  [[nodiscard]] Index read(std::span<char> bytes) const {
    return retry(POLLIN, [&] { return ::read(number_, bytes.data(), bytes.size()); });
  }

  /// Fills `bytes` from `offset`. Thread-safe.
  void read_at(Index offset, std::span<char> bytes) const {
    while (!bytes.empty()) {
      const Index count =
          retry(POLLIN, [&] { return pread(number_, bytes.data(), bytes.size(), offset); });
      if (count == 0) fail(name_, ": the file shrank while it was being read");
      bytes = bytes.subspan(count);
      offset += count;
    }
  }

  void write(std::string_view bytes) const {
    while (!bytes.empty()) {
      bytes.remove_prefix(
          retry(POLLOUT, [&] { return ::write(number_, bytes.data(), bytes.size()); }));
    }
  }

  void sync() const {
    if (fsync(number_) != 0) failed();
  }

 private:
  [[noreturn]] void failed() const { fail(name_, ": ", system_reason()); }

  /// Retries `call` if interrupted. A non-blocking descriptor is polled for the event `ready`.
  template <class Call>
  [[nodiscard]] Index retry(short ready, Call call) const {
    for (;;) {
      if (const Index result = call(); result >= 0) return result;
      if (errno != EINTR && errno != EAGAIN) failed();
      pollfd waiting{number_, ready, 0};
      poll(&waiting, 1, -1);
    }
  }

  int number_ = -1;
  std::string name_;
};

}  // namespace lodemill::detail
