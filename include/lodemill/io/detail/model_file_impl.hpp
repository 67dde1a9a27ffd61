#pragma once

#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/io/detail/read_bytes.hpp"
#include "lodemill/io/detail/safetensors.hpp"
#include "lodemill/io/model_file.hpp"

namespace lodemill {

LODEMILL_API ModelFile::ModelFile(const std::filesystem::path& path)
    : ModelFile{path.string(), detail::read_bytes(path, [](std::string_view start) {
                  return start.find('{') != std::string_view::npos;
                })} {}

LODEMILL_API ModelFile::ModelFile(std::string name, Buffer<char> content) : name_{std::move(name)} {
  const auto bytes = std::make_shared<const Buffer<char>>(std::move(content));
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
