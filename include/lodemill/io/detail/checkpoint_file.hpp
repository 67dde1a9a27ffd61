#pragma once

#include <filesystem>

#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/core/detail/digest.hpp"
#include "lodemill/core/output_file.hpp"

namespace lodemill::detail {

/// The training state between epochs is a list of arrays, saved and restored in the same order on
/// all ranks.
using PutArray = std::function<void(std::span<const double>)>;
using GetArray = std::function<std::vector<double>()>;

inline constexpr int checkpoint_version = 2;

/// A checkpoint is a line of this text and the version's digit, followed by records: a size, that
/// many bytes, and a digest of all records so far. Each is written and read by itself, so a
/// checkpoint never lies whole in memory.
inline constexpr std::string_view checkpoint_magic = "lodemill checkpoint ";

class RecordWriter {
 public:
  explicit RecordWriter(const std::filesystem::path& path) : file_{path} {
    file_.write(concat(checkpoint_magic, checkpoint_version, '\n'));
  }

  template <class Value>
  void write(std::span<const Value> values) {
    const std::uint64_t size = values.size_bytes();
    digest_ = digest(values, digest_);
    file_.write({reinterpret_cast<const char*>(&size), sizeof size});
    file_.write({reinterpret_cast<const char*>(values.data()), size});
    file_.write({reinterpret_cast<const char*>(&digest_), sizeof digest_});
  }

  void commit() { file_.commit(); }

 private:
  OutputFile file_;
  std::uint64_t digest_ = 0;
};

class RecordReader {
 public:
  explicit RecordReader(const std::filesystem::path& path)
      : name_{path.string()}, file_{Descriptor::open(path, O_RDONLY | O_NONBLOCK, name_)} {
    std::string start(checkpoint_magic.size() + 2, '\0');
    place_ = file_.read(start);
    if (!start.starts_with(checkpoint_magic))
      fail(name_,
           ": this is not a checkpoint, and is left as it is; name another `checkpoint` file");
    require(place_ == std::ssize(start));
    version_ = start[checkpoint_magic.size()] - '0';
    if (version_ < 1 || version_ > checkpoint_version || start.back() != '\n')
      fail(name_, ": the checkpoint needs a newer lodemill");
    size_ = static_cast<Index>(std::filesystem::file_size(path));
  }

  [[nodiscard]] int version() const { return version_; }

  template <class Value>
  std::vector<Value> read() {
    std::uint64_t size = 0;
    std::uint64_t stored = 0;
    take(&size, sizeof size);
    require(size <= static_cast<std::uint64_t>(size_ - place_) && size % sizeof(Value) == 0);
    std::vector<Value> values(size / sizeof(Value));
    take(values.data(), size);
    take(&stored, sizeof stored);
    digest_ = digest(values, digest_);
    require(stored == digest_);
    return values;
  }

  void finish() const { require(place_ == size_); }

 private:
  void require(bool sound) const {
    if (!sound) fail(name_, ": the checkpoint is damaged, or was cut short");
  }

  void take(void* target, std::size_t bytes) {
    require(static_cast<Index>(bytes) <= size_ - place_);
    file_.read_at(place_, {static_cast<char*>(target), bytes});
    place_ += static_cast<Index>(bytes);
  }

  std::string name_;
  Descriptor file_;
  int version_ = 0;
  Index size_ = 0;
  Index place_ = 0;
  std::uint64_t digest_ = 0;
};

}  // namespace lodemill::detail
