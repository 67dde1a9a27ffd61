#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// An open file whose operations finish or throw an `Error` that names it.
class Descriptor {
 public:
  Descriptor() = default;

  /// Takes over the result of a call to `open` or its kin.
  Descriptor(int number, std::string name) : number_{number}, name_{std::move(name)} {
    if (number_ < 0) failed();
  }

  static Descriptor open(const std::filesystem::path& path, int flags, std::string name) {
    return {::open(path.c_str(), flags | O_CLOEXEC, 0666), std::move(name)};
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
    return retry([&] { return ::read(number_, bytes.data(), bytes.size()); });
  }

  /// Fills `bytes` from `offset`. Thread-safe.
  void read_at(Index offset, std::span<char> bytes) const {
    while (!bytes.empty()) {
      const Index count = retry([&] { return pread(number_, bytes.data(), bytes.size(), offset); });
      if (count == 0) fail(name_, ": the file shrank while it was being read");
      bytes = bytes.subspan(count);
      offset += count;
    }
  }

  void write(std::string_view bytes) const {
    while (!bytes.empty()) {
      bytes.remove_prefix(retry([&] { return ::write(number_, bytes.data(), bytes.size()); }));
    }
  }

  void sync() const {
    if (fsync(number_) != 0) failed();
  }

 private:
  [[noreturn]] void failed() const { fail(name_, ": ", system_reason()); }

  template <class Call>
  [[nodiscard]] Index retry(Call call) const {
    for (;;) {
      if (const Index result = call(); result >= 0) return result;
      if (errno != EINTR) failed();
    }
  }

  int number_ = -1;
  std::string name_;
};

}  // namespace lodemill::detail
