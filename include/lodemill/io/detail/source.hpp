#pragma once

#include <iconv.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/io/detail/decompress.hpp"
#include "lodemill/io/read_options.hpp"
#include "lodemill/io/shared_files.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/parallel/reductions.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill::detail {

/// Reads a file sequentially, decompressing it and converting it from its `encoding` to UTF-8.
class Decoder {
 public:
  explicit Decoder(const File& file) : name_{file.path.string()}, encoding_{file.options.encoding} {
    if (!encoding_.empty()) {
      iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
      if (reinterpret_cast<std::intptr_t>(converter) == -1) {
        fail("the encoding ", quote(encoding_), " is unknown; `iconv --list` shows the names");
      }
      converter_.reset(converter, iconv_close);
    }
    const auto input = std::make_shared<Descriptor>(Descriptor::open_input(file.path));
    std::string magic;
    for (char byte = 0; magic.size() < magic_bytes && input->read({&byte, 1}) == 1;) magic += byte;
    stream_ = [input, unread = magic](std::span<char> bytes) mutable -> Index {
      if (unread.empty()) return input->read(bytes);
      const auto count = unread.copy(bytes.data(), bytes.size());
      unread.erase(0, count);
      return static_cast<Index>(count);
    };
    if (const auto kind = compression_of(magic); !kind.empty()) {
      stream_ = decompressed(stream_, kind, name_);
    }
  }

  /// The next megabyte or so of text; empty at the end of the file.
  std::string next() {
    std::string bytes = std::exchange(unconverted_, {});
    std::size_t size = bytes.size();
    bytes.resize(piece_bytes);
    while (size < piece_bytes && !ended_) {
      const Index count = stream_(std::span{bytes}.subspan(size));
      ended_ = count == 0;
      size += count;
    }
    bytes.resize(size);
    return converter_ ? converted(bytes) : bytes;
  }

 private:
  static constexpr std::size_t piece_bytes = std::size_t{1} << 20U;

  std::string converted(std::string& bytes) {
    std::string text(4 * bytes.size() + 16, '\0');
    char* input = bytes.data();
    char* output = text.data();
    std::size_t input_left = bytes.size();
    std::size_t output_left = text.size();
    iconv(converter_.get(), &input, &input_left, &output, &output_left);
    // A character that the end of the piece has cut waits for the next piece.
    if (input_left > 0 && (errno != EINVAL || ended_)) fail(name_, ": the text is not ", encoding_);
    // Some encodings hold a letter back until they have seen whether an accent follows it.
    if (ended_) iconv(converter_.get(), nullptr, nullptr, &output, &output_left);
    unconverted_.assign(input, input_left);
    text.resize(text.size() - output_left);
    return text;
  }

  std::string name_;
  std::string encoding_;
  std::shared_ptr<std::remove_pointer_t<iconv_t>> converter_;
  ByteStream stream_;
  std::string unconverted_;
  bool ended_ = false;
};

/// A seekable plain-text file for every rank: the user's file if it is one, and else a decoded
/// scratch copy on each host. The copy is unlinked, so it disappears when the process ends.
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
    // A path like /dev/stdin differs between ranks, even if it leads to a regular file.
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
      // Stop at binary data: the reader will reject it, and a device may never end.
      binary = text.find('\0') != std::string::npos;
    }
    context.ranks().check_peers();
  }

  static Descriptor open_scratch(const Context& context) {
    Descriptor scratch;
    const bool leads = context.rank() == context.host_leader();
    const std::filesystem::path folder = context.ranks().storage().folder();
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
      context.ranks().check_peers();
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
