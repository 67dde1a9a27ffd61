#pragma once

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/core/detail/spill.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/io/detail/decoder.hpp"
#include "lodemill/io/read_options.hpp"
#include "lodemill/io/same_file.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/parallel/reductions.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill::detail {

/// A regular file of plain text that every rank can read at any offset: the user's own if it is
/// one, and else a scratch copy on each host. The copy has no name, so it goes with the process.
class Source {
 public:
  /// Collective.
  Source(const Context& context, const File& file) : path_{file.path}, copy_{file.copy} {
    const auto& ranks = context.ranks();
    if (any_of(ranks, !copy_)) require_same_file(context, file.path);
    if (any_of(ranks, ranks.rank() == 0 && !copy_ && needs_spooling(file))) spool(context, file);
    if (copy_) path_ = concat("/dev/fd/", copy_->number());
    std::error_code error;
    size_ = static_cast<Index>(std::filesystem::file_size(path_, error));
    if (error)
      fail(file.path.string(), ": rank ", ranks.rank(), " cannot read it: ", error.message());
    if (all_reduce<Maximum>(ranks, size_) != size_)
      fail(file.path.string(), ": the file changed while it was being opened");
    if (size_ == 0) fail(file.path.string(), ": the file is empty");
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] Index size() const { return size_; }

  /// The scratch copy, or null.
  [[nodiscard]] const std::shared_ptr<const Descriptor>& copy() const { return copy_; }

 private:
  static bool needs_spooling(const File& file) {
    const std::string name = file.path.string();
    std::error_code error;
    const auto status = std::filesystem::status(file.path, error);
    if (error) fail(name, ": ", error.message());
    if (std::filesystem::is_directory(status)) fail(name, ": this is a folder, not a file");
    // Each process has its own descriptors, also when they show regular files.
    if (LinkTarget{file.path}.descriptor || !std::filesystem::is_regular_file(status) ||
        !file.options.encoding.empty())
      return true;
    std::string magic(magic_bytes, '\0');
    magic.resize(Descriptor::open(file.path, O_RDONLY, name).read(magic));
    return !compression_of(magic).empty();
  }

  /// The first rank decodes the file, and the first rank of each host stores the text.
  void spool(const Context& context, const File& file) {
    copy_ = std::make_shared<const Descriptor>(open_scratch(context));
    std::optional<Decoder> decoder;
    if (context.rank() == 0) decoder.emplace(file);
    for (bool binary = false; !binary;) {
      std::string text = decoder ? decoder->next() : "";
      broadcast(context.ranks(), text);
      if (text.empty()) break;
      if (context.rank() == context.host_leader()) copy_->write(text);
      // The reader will refuse it, and a device may never end.
      binary = text.find('\0') != std::string::npos;
    }
    context.ranks().roll_call();
  }

  static Descriptor open_scratch(const Context& context) {
    Descriptor scratch;
    const bool leads = context.rank() == context.host_leader();
    const std::filesystem::path folder = scratch_folder();
    const auto purpose = concat("the scratch file in ", folder.string(), " (by default TMPDIR)");
    std::string name;
    if (leads) {
      name = folder / "lodemill-XXXXXX";
      scratch = {mkostemp(name.data(), O_CLOEXEC), purpose};
    }
    try {
      const auto names = all_gather(context.ranks(), name);
      const auto leaders = names[context.host_leader()];
      if (!leads) scratch = Descriptor::open({leaders.begin(), leaders.end()}, O_RDONLY, purpose);
      context.ranks().roll_call();
    } catch (...) {
      if (leads) unlink(name.c_str());
      throw;
    }
    if (leads) unlink(name.c_str());
    return scratch;
  }

  std::filesystem::path path_;
  std::shared_ptr<const Descriptor> copy_;
  Index size_ = 0;
};

}  // namespace lodemill::detail
