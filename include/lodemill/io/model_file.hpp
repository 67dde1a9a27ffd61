#pragma once

#include <algorithm>
#include <concepts>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/core/output_file.hpp"

namespace lodemill {

/// The version of the model files that this library writes. It reads all versions up to this one.
inline constexpr int model_file_version = 1;

/// A model that `save` and `load` can store. `from_json` throws on content that is not a model.
template <class Model>
concept Storable = requires(const Model& model, const Json& json) {
  { Model::kind } -> std::convertible_to<std::string_view>;
  { model.to_json() } -> std::same_as<Json>;
  { Model::from_json(json) } -> std::same_as<Model>;
};

/// A model file of any kind, for programs that learn the kind from the file.
class ModelFile {
 public:
  /// Throws an `Error` that names the file if it is not a model file of a known version.
  explicit ModelFile(const std::filesystem::path& path) : name_{path.string()} {
    const auto file = detail::Descriptor::open_input(path);
    std::string text;
    std::string piece(std::size_t{1} << 16U, '\0');
    while (const Index count = file.read(piece)) {
      text.append(piece, 0, count);
      if (text.find('{') == std::string::npos) break;
    }
    if (nesting(text) > max_nesting) detail::fail(name_, ": nested too deeply to be a model file");
    detail::require_room_for_json(
        std::ranges::count_if(text, [](char c) { return c == ',' || c == ':' || c == '['; }));
    json_ = Json::parse(std::string_view{text}, nullptr, false);
    if (json_.is_discarded()) detail::fail(name_, ": not a model file, or one that was cut short");
    if (!json_.is_object() || json_["format"] != "lodemill" || !json_["kind"].is_string() ||
        !json_["version"].is_number_unsigned() || json_["version"] == 0) {
      detail::fail(name_, ": not a lodemill model file");
    }
    if (json_["version"].get<std::uint64_t>() > model_file_version) {
      detail::fail(name_, ": model file version ", json_["version"].dump(),
                   " needs a newer lodemill; this one reads up to version ", model_file_version);
    }
  }

  [[nodiscard]] std::string kind() const { return json_.at("kind").get<std::string>(); }

  /// Throws an `Error` that names the file if it holds another kind of model, or a damaged one.
  template <Storable Model>
  [[nodiscard]] Model get() const {
    const detail::MaskedTraps masked;
    if (kind() != Model::kind) {
      detail::fail(name_, ": holds a model of kind ", detail::quote(kind()), ", not ",
                   detail::quote(Model::kind));
    }
    try {
      return Model::from_json(json_.at("model"));
    } catch (const Json::exception& error) {
      detail::fail(name_, ": the model is damaged: ", error.what());
    } catch (const Error& error) {
      detail::fail(name_, ": the model is damaged: ", error.what());
    }
  }

 private:
  static constexpr int max_nesting = 32;

  /// Copying and printing JSON recurse, so its depth is bounded first.
  static Index nesting(std::string_view text) {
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

  std::string name_;
  Json json_;
};

/// The text of the model's file. Equal models give equal texts.
template <Storable Model>
std::string to_text(const Model& model) {
  Json json = model.to_json();
  const std::unique_ptr<Json, void (*)(Json*)> guard{&json,
                                                     [](Json* own) { detail::dismantle(*own); }};
  const std::string body = json.dump();
  return detail::concat(R"({"format":"lodemill","version":)", model_file_version, R"(,"kind":")",
                        Model::kind, R"(","model":)", body, "}\n");
}

/// Stores the model atomically. Local: see `save(context, ...)` for all ranks at once.
template <Storable Model>
void save(const Model& model, const std::filesystem::path& path) {
  write_file(path, to_text(model));
}

/// Reads a stored model. Local, and needs no MPI.
template <Storable Model>
Model load(const std::filesystem::path& path) {
  return ModelFile{path}.get<Model>();
}

}  // namespace lodemill
