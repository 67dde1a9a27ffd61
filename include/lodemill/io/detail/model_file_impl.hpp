#pragma once

#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/io/detail/safetensors.hpp"
#include "lodemill/io/model_file.hpp"

namespace lodemill {

namespace detail {

/// The bytes of a file, or only its start if that is not a model's.
inline Buffer<char> read_model_bytes(const std::filesystem::path& path) {
  const auto file = Descriptor::open_input(path);
  std::error_code unknown;
  const auto expected = std::filesystem::file_size(path, unknown);
  Buffer<char> bytes(1 << 16);
  std::size_t size = 0;
  while (const Index count = file.read(std::span{bytes}.subspan(size))) {
    size += count;
    if (size > 8 && std::memchr(bytes.data(), '{', size) == nullptr) break;
    if (size == bytes.size())
      bytes.resize(std::max<std::size_t>(2 * size, unknown ? 0 : expected + 1));
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace detail

LODEMILL_API ModelFile::ModelFile(const std::filesystem::path& path) : name_{path.string()} {
  const auto bytes = std::make_shared<const Buffer<char>>(detail::read_model_bytes(path));
  bytes_ = bytes;
  const std::string_view text{bytes->data(), bytes->size()};
  detail::Json json;
  try {
    json = detail::is_safetensors(text) ? detail::read_safetensors(text)
                                        : detail::ModelJsonParser{text}.parse();
  } catch (const detail::Json::exception& error) {
    detail::fail(name_, ": the header is damaged: ", error.what());
  } catch (const Error& error) {
    detail::fail(name_, ": ", error.what());
  }
  if (json.is_discarded()) detail::fail(name_, ": not a model file, or one that was cut short");
  if (!json.is_object() || json["format"] != "lodemill" || !json["kind"].is_string() ||
      !json["version"].is_number_unsigned() || json["version"] == 0) {
    detail::fail(name_, ": not a lodemill model file");
  }
  if (json["version"].get<std::uint64_t>() > model_file_version) {
    detail::fail(name_, ": model file version ", json["version"].dump(),
                 " needs a newer lodemill; this one reads up to version ", model_file_version);
  }
  kind_ = json["kind"];
  json_ = std::make_shared<detail::Json>(std::move(json));
}

}  // namespace lodemill
