#pragma once

#include <filesystem>

#include "lodemill/core/output_file.hpp"

namespace lodemill {

/// The version of the model files that this library writes. It reads all versions up to this one.
inline constexpr int model_file_version = 2;

/// A model type that `save` and `load` accept.
template <class Model>
concept Storable = std::convertible_to<decltype(Model::kind), std::string_view>;

/// A model file of any kind, for programs that learn the kind from the file.
class ModelFile {
 public:
  /// Throws an `Error` that names the file if it is not a model file of a known version.
  LODEMILL_API explicit ModelFile(const std::filesystem::path& path);

  [[nodiscard]] const std::string& kind() const { return kind_; }

  /// Throws an `Error` that names the file if it holds another kind of model, or a damaged one.
  template <Storable Model>
  [[nodiscard]] Model get() const;

 private:
  std::string name_;
  std::string kind_;
  std::shared_ptr<const void> json_;
};

/// The text of the model's file. Equal models give equal texts.
template <Storable Model>
std::string to_text(const Model& model);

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

#ifndef LODEMILL_COMPILED
#include "lodemill/io/detail/model_file_impl.hpp"
#endif
