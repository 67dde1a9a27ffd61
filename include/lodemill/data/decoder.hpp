#pragma once

#include <iconv.h>

#ifdef LODEMILL_COMPRESSION
#include <boost/iostreams/filter/bzip2.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filter/lzma.hpp>
#include <boost/iostreams/filtering_streambuf.hpp>
#endif

#include <cerrno>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "lodemill/core/descriptor.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/data/read_options.hpp"

namespace lodemill::detail {

/// Fills the start of a buffer with the next bytes, and returns how many: 0 at the end.
using ByteStream = std::function<Index(std::span<char>)>;

inline constexpr std::size_t magic_bytes = 10;

/// The kind of compression that a file's first bytes show, or "".
inline std::string_view compression_of(std::string_view magic) {
  if (magic.starts_with("\x1f\x8b")) return "gzip";
  if (magic.starts_with("BZh") && magic.size() >= 10 && magic.substr(4, 6) == "1AY&SY")
    return "bzip2";
  if (magic.starts_with("\xfd\x37zXZ")) return "xz";
  if (magic.starts_with("\x28\xb5\x2f\xfd")) return "zstd";
  if (magic.starts_with("PK\x03\x04")) return "zip";
  return "";
}

inline ByteStream decompressed([[maybe_unused]] ByteStream packed, std::string_view kind,
                               const std::string& name) {
#ifdef LODEMILL_COMPRESSION
  namespace io = boost::iostreams;
  struct Source : io::source {
    ByteStream stream;
    [[nodiscard]] std::streamsize read(char* bytes, std::streamsize size) const {
      const Index count = stream({bytes, static_cast<std::size_t>(size)});
      return count > 0 ? count : -1;
    }
  };
  constexpr std::streamsize buffer = 1 << 16;
  const auto chain = std::make_shared<io::filtering_istreambuf>();
  if (kind == "gzip")
    chain->push(io::gzip_decompressor{io::gzip::default_window_bits, buffer}, buffer);
  if (kind == "bzip2") chain->push(io::bzip2_decompressor{false, buffer}, buffer);
  if (kind == "xz") chain->push(io::lzma_decompressor{buffer}, buffer);
  if (!chain->empty()) {
    chain->push(Source{{}, std::move(packed)}, buffer);
    return [chain, kind, name](std::span<char> bytes) -> Index {
      try {
        return chain->sgetn(bytes.data(), std::ssize(bytes));
      } catch (const std::ios_base::failure&) {
        fail(name, ": the ", kind, " data is damaged or cut short");
      }
    };
  }
#endif
  fail(name, ": the file is compressed (", kind, "); unpack it",
       kind == "zip" ? ", or export a spreadsheet as CSV" : "",
       kind == "zip" || kind == "zstd" ? "" : ", or link lodemill::compression");
}

/// The text of a file from start to end: unpacked, and converted to UTF-8 from its `encoding`.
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
    const auto input = std::make_shared<Descriptor>(Descriptor::open(file.path, O_RDONLY, name_));
    std::string magic;
    for (char byte = 0; magic.size() < magic_bytes && input->read({&byte, 1}) == 1;) magic += byte;
    stream_ = [input, unread = magic](std::span<char> bytes) mutable -> Index {
      if (unread.empty()) return input->read(bytes);
      const auto count = unread.copy(bytes.data(), bytes.size());
      unread.erase(0, count);
      return static_cast<Index>(count);
    };
    if (const auto kind = compression_of(magic); !kind.empty()) {
      stream_ = decompressed(std::move(stream_), kind, name_);
    }
  }

  /// The next megabyte or so, and nothing at the end.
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
    std::string text(4 * bytes.size(), '\0');
    char* input = bytes.data();
    char* output = text.data();
    std::size_t input_left = bytes.size();
    std::size_t output_left = text.size();
    iconv(converter_.get(), &input, &input_left, &output, &output_left);
    // A character that the end of the piece has cut waits for the next piece.
    if (input_left > 0 && (errno != EINVAL || ended_)) fail(name_, ": the text is not ", encoding_);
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

}  // namespace lodemill::detail
