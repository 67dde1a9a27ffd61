#pragma once

#include <sys/stat.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "lodemill/core/descriptor.hpp"
#include "lodemill/core/error.hpp"

namespace lodemill {

/// A file that appears whole or not at all: the text goes to a draft beside it, which `commit`
/// renames. Until then, and after any failure, an older file of that name stays as it was.
///
/// A link is followed, and an older file's permissions are kept. A pipe, a device or the
/// standard output cannot be replaced, and is written to directly.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path) : name_{"cannot write " + path.string()} {
    namespace fs = std::filesystem;
    std::error_code error;
    const auto status = fs::status(path, error);
    if (!fs::status_known(status)) detail::fail(name_, ": ", error.message());
    if (path == "/dev/stdout" || path == "/dev/stderr") {
      file_ = {fcntl(path == "/dev/stdout" ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0),
               name_};
      return;
    }
    if (fs::exists(status) && !fs::is_regular_file(status)) {
      file_ = detail::Descriptor::open(path, O_WRONLY, name_);
      return;
    }
    for (target_ = fs::absolute(path); fs::is_symlink(target_, error);)
      target_ = target_.parent_path() / fs::read_symlink(target_);
    draft_ = target_.parent_path() /
             detail::concat(".lodemill-", getpid(), '-',
                            std::chrono::system_clock::now().time_since_epoch().count());
    // A draft without a name leaves nothing if the process is killed. Network file systems have
    // none.
    const int unnamed =
        ::open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    named_ = unnamed < 0;
    file_ = named_ ? detail::Descriptor::open(draft_, O_WRONLY | O_CREAT | O_EXCL, name_)
                   : detail::Descriptor{unnamed, name_};
    if (fs::exists(status)) fchmod(file_.number(), static_cast<mode_t>(status.permissions()));
  }

  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() {
    std::error_code ignored;
    if (named_) std::filesystem::remove(draft_, ignored);
  }

  void write(std::string_view text) const { file_.write(text); }

  void commit() {
    if (draft_.empty()) return;
    file_.sync();
    const auto self = detail::concat("/proc/self/fd/", file_.number());
    if (!named_ && linkat(AT_FDCWD, self.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      detail::fail(name_, ": ", detail::system_reason());
    named_ = true;
    std::error_code error;
    std::filesystem::rename(draft_, target_, error);
    if (error) detail::fail(name_, ": ", error.message());
    named_ = false;
    draft_.clear();
  }

 private:
  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path draft_;
  bool named_ = false;
  detail::Descriptor file_;
};

/// Replaces the file at `path` by `text`, atomically.
inline void write_file(const std::filesystem::path& path, std::string_view text) {
  OutputFile file{path};
  file.write(text);
  file.commit();
}

}  // namespace lodemill
