#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/detail/descriptor.hpp"

namespace lodemill::detail {

/// The bytes of a file or a pipe. It stops early once those so far, if over 8, are not `plausible`,
/// since a device may never end.
inline Buffer<char> read_bytes(const std::filesystem::path& path,
                               const std::function<bool(std::string_view)>& plausible) {
  const auto file = Descriptor::open_input(path);
  std::error_code unknown;
  const auto expected = std::filesystem::file_size(path, unknown);
  Buffer<char> bytes(1 << 16);
  std::size_t size = 0;
  while (const Index count = file.read(std::span{bytes}.subspan(size))) {
    size += count;
    if (size > 8 && !plausible({bytes.data(), size})) break;
    if (size == bytes.size())
      bytes.resize(std::max<std::size_t>(2 * size, unknown ? 0 : expected + 1));
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace lodemill::detail
