#pragma once

// Model files, with ONNX if the build has it.

#include <lodemill/bp/layer.hpp>
#include <lodemill/io/model_file.hpp>
#ifdef LODEMILL_ONNX
#include <lodemill/onnx.hpp>
#endif

namespace bindings {

namespace lm = lodemill;

inline constexpr const char* no_onnx = "this build has no ONNX, which needs protozero";

/// A model file, or a network in a file whose name ends in `.onnx`.
inline lm::ModelFile open_model(const std::string& path) {
  if (!path.ends_with(".onnx")) return lm::ModelFile{path};
#ifdef LODEMILL_ONNX
  return {path, lm::to_bytes(lm::load_onnx(path))};
#else
  throw lm::Error{no_onnx};
#endif
}

template <class Model>
std::string onnx_of([[maybe_unused]] const Model& model,
                    [[maybe_unused]] lm::Precision input = lm::Precision::float64) {
#ifdef LODEMILL_ONNX
  if constexpr (requires { lm::to_onnx(model); }) return lm::to_onnx(model, input);
  throw lm::Error{
      "only networks, linear models, trees and ensembles can be exported, not a model of kind " +
      std::string{Model::kind}};
#else
  throw lm::Error{no_onnx};
#endif
}

}  // namespace bindings
