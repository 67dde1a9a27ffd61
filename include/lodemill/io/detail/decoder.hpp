#pragma once

#include <iconv.h>

#include <cerrno>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/io/detail/decompress.hpp"
#include "lodemill/io/read_options.hpp"

namespace lodemill::detail {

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

}  // namespace lodemill::detail
