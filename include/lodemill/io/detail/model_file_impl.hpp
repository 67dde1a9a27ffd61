#pragma once

#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/core/detail/json.hpp"
#include "lodemill/io/model_file.hpp"

namespace lodemill {

namespace detail {

/// The nesting depth of JSON text. Copying and printing recurse, so it is checked before parsing.
inline Index nesting(std::string_view text) {
  Index depth = 0;
  Index deepest = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (!quoted) {
      depth += Index{text[i] == '[' || text[i] == '{'} - Index{text[i] == ']' || text[i] == '}'};
      deepest = std::max(deepest, depth);
    }
  }
  return deepest;
}

}  // namespace detail

LODEMILL_API ModelFile::ModelFile(const std::filesystem::path& path) : name_{path.string()} {
  const auto file = detail::Descriptor::open_input(path);
  std::string text;
  std::string piece(std::size_t{1} << 16U, '\0');
  while (const Index count = file.read(piece)) {
    text.append(piece, 0, count);
    if (text.find('{') == std::string::npos) break;
  }
  if (detail::nesting(text) > 32) detail::fail(name_, ": nested too deeply to be a model file");
  detail::require_room_for_json(
      std::ranges::count_if(text, [](char c) { return c == ',' || c == ':' || c == '['; }));
  auto json = detail::Json::parse(std::string_view{text}, nullptr, false);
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
