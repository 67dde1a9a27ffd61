#pragma once

#include <filesystem>
#include <random>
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
    std::error_code ignored;
    const auto status = fs::status(path, ignored);
    if (path == "/dev/stdout" || path == "/dev/stderr") {
      file_ = {fcntl(path == "/dev/stdout" ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0),
               name_};
      return;
    }
    if (fs::exists(status) && !fs::is_regular_file(status)) {
      file_ = detail::Descriptor::open(path, O_WRONLY, name_);
      return;
    }
    target_ = fs::exists(status) ? fs::canonical(path) : path;
    const auto draft = target_.parent_path() / detail::concat(".lodemill-", std::random_device{}());
    file_ = detail::Descriptor::open(draft, O_WRONLY | O_CREAT | O_EXCL, name_);
    draft_ = draft;
    if (fs::exists(status)) fs::permissions(draft_, status.permissions(), ignored);
  }

  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() {
    std::error_code ignored;
    if (!draft_.empty()) std::filesystem::remove(draft_, ignored);
  }

  void write(std::string_view text) const { file_.write(text); }

  void commit() {
    if (draft_.empty()) return;
    file_.sync();
    std::error_code error;
    std::filesystem::rename(draft_, target_, error);
    if (error) detail::fail(name_, ": ", error.message());
    draft_.clear();
  }

 private:
  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path draft_;
  detail::Descriptor file_;
};

/// Replaces the file at `path` by `text`, atomically.
inline void write_file(const std::filesystem::path& path, std::string_view text) {
  OutputFile file{path};
  file.write(text);
  file.commit();
}

}  // namespace lodemill
