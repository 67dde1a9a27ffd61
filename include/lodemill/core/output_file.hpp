#pragma once

#include <sys/stat.h>
#include <sys/xattr.h>

#include <chrono>
#include <filesystem>

#include "lodemill/core/detail/descriptor.hpp"

namespace lodemill {

/// Writes a file atomically: the text goes to a temporary file in the same folder, which `commit`
/// renames. Until then, and after any failure, an older file of that name stays as it was.
///
/// A link is followed. An older file keeps its permissions and its group, and the constructor
/// throws if it is read-only or may not be replaced. A pipe, a device or one of the process's
/// descriptors, such as /dev/stdout, is written to directly, at its current position.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path) : name_{"cannot write " + path.string()} {
    namespace fs = std::filesystem;
    std::error_code error;
    const auto status = fs::status(path, error);
    if (!fs::status_known(status)) detail::fail(name_, ": ", error.message());
    const detail::LinkTarget target{path};
    if (target.descriptor) {
      file_ = detail::Descriptor::duplicate(*target.descriptor, name_);
      if ((fcntl(file_.number(), F_GETFL) & O_ACCMODE) == O_RDONLY)
        detail::fail(name_, ": it is open only for reading");
      return;
    }
    if (fs::exists(status) && !fs::is_regular_file(status)) {
      file_ = detail::Descriptor::open(path, O_WRONLY, name_);
      return;
    }
    target_ = target.path;
    if (fs::exists(status)) require_replaceable();
    temporary_ = target_.parent_path() /
                 detail::concat(".lodemill-", getpid(), '-',
                                std::chrono::system_clock::now().time_since_epoch().count());
    // An unnamed file leaves nothing if the process is killed. Network file systems lack them.
    const int unnamed =
        ::open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    named_ = unnamed < 0;
    file_ = named_ ? detail::Descriptor::open(temporary_, O_WRONLY | O_CREAT | O_EXCL, name_)
                   : detail::Descriptor{unnamed, name_};
    if (fs::exists(status)) copy_access();
  }

  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() {
    std::error_code ignored;
    if (named_) std::filesystem::remove(temporary_, ignored);
  }

  void write(std::string_view text) const { file_.write(text); }

  /// Replaces the first bytes, as for a header that counts what follows. Throws for a pipe.
  void overwrite_start(std::string_view text) const {
    if (pwrite(file_.number(), text.data(), text.size(), 0) != std::ssize(text))
      detail::fail(name_, ": ", detail::system_reason());
  }

  void commit() {
    if (temporary_.empty()) return;
    file_.sync();
    const auto self = detail::concat("/proc/self/fd/", file_.number());
    if (!named_ &&
        linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      detail::fail(name_, ": ", detail::system_reason());
    named_ = true;
    std::error_code error;
    std::filesystem::rename(temporary_, target_, error);
    if (error) detail::fail(name_, ": ", error.message());
    named_ = false;
    temporary_.clear();
  }

 private:
  /// `rename` checks only the folder's permissions, so the file's own are checked here.
  void require_replaceable() const {
    struct statx status {};
    statx(AT_FDCWD, target_.c_str(), 0, STATX_MODE, &status);
    if ((status.stx_mode & 0222U) == 0) detail::fail(name_, ": the file is read-only");
    if (faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS) != 0)
      detail::fail(name_, ": ", detail::system_reason());
    constexpr std::uint64_t mount_root = 0x2000;  // STATX_ATTR_MOUNT_ROOT, since Linux 5.8.
    if ((status.stx_attributes & mount_root) != 0)
      detail::fail(name_, ": the file is a mount point, and cannot be replaced; mount its folder");
    // `rmdir` cannot remove a file, but Linux checks the permission to remove it first.
    if (rmdir(target_.c_str()) != 0 && errno == EPERM)
      detail::fail(name_, ": the file may not be replaced; in a sticky folder, only its owner may");
  }

  /// Gives the temporary file the old one's owner, group and permissions, as far as the process
  /// may. What was granted to the old group is never granted to another.
  void copy_access() const {
    struct stat old {};
    if (stat(target_.c_str(), &old) != 0) return;
    const int descriptor = file_.number();
    const bool same_group = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                            fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
    const mode_t as_others = (old.st_mode & 0707U) | (old.st_mode & old.st_mode << 3U & 0070U);
    fchmod(descriptor, same_group ? old.st_mode & 0777U : as_others);
    constexpr const char* acl = "system.posix_acl_access";
    std::string entries(std::size_t{1} << 16U, '\0');
    const auto size = getxattr(target_.c_str(), acl, entries.data(), entries.size());
    if (same_group && size > 0) fsetxattr(descriptor, acl, entries.data(), size, 0);
  }

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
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
