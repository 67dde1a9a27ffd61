#pragma once

#include <filesystem>
#include "lodemill/core/buffer.hpp"

#include "lodemill/core/output_file.hpp"

namespace lodemill {

/// The version of the model files that this library writes. It reads all versions up to this one.
inline constexpr int model_file_version = 2;

/// The format of a model file.
enum class ModelFormat { json, safetensors };

/// A model type that `save` and `load` accept.
template <class Model>
concept Storable = std::convertible_to<decltype(Model::kind), std::string_view>;

/// A model file of any kind, for programs that learn the kind from the file.
class ModelFile {
 public:
  /// Throws an `Error` that names the file if it is not a model file of a known version.
  LODEMILL_API explicit ModelFile(const std::filesystem::path& path);

  /// Parses the `content` of a model file, which `name` stands for in messages.
  LODEMILL_API ModelFile(std::string name, Buffer<char> content);

  [[nodiscard]] const std::string& kind() const { return kind_; }

  /// Throws an `Error` that names the file if it holds another kind of model, or a damaged one.
  template <Storable Model>
  [[nodiscard]] Model get() const;

 private:
  std::string name_;
  std::string kind_;
  std::shared_ptr<const void> bytes_;  // What the arrays in `json_` view.
  std::shared_ptr<const void> json_;
};

/// Passes the bytes of the model's file to `write`, piece by piece. Equal models give equal bytes.
template <Storable Model>
void write_model(const Model& model, ModelFormat format,
                 const std::function<void(std::string_view)>& write);

/// The model's file as JSON.
template <Storable Model>
std::string to_text(const Model& model) {
  std::string text;
  write_model(model, ModelFormat::json, [&](std::string_view piece) { text += piece; });
  return text;
}

/// The model's file in the safetensors format.
template <Storable Model>
Buffer<char> to_bytes(const Model& model) {
  Buffer<char> bytes;
  write_model(model, ModelFormat::safetensors, [&](std::string_view piece) {
    bytes.insert(bytes.end(), piece.begin(), piece.end());
  });
  return bytes;
}

/// Stores the model atomically: as JSON, unless the name ends in `.safetensors`. Local: see
/// `save(context, ...)` for all ranks at once.
template <Storable Model>
void save(const Model& model, const std::filesystem::path& path) {
  OutputFile file{path};
  write_model(model,
              path.extension() == ".safetensors" ? ModelFormat::safetensors : ModelFormat::json,
              [&](std::string_view piece) { file.write(piece); });
  file.commit();
}

/// Reads a stored model of either format, whatever its name. Local, and needs no MPI.
template <Storable Model>
Model load(const std::filesystem::path& path) {
  return ModelFile{path}.get<Model>();
}

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/io/detail/model_file_impl.hpp"
#endif
