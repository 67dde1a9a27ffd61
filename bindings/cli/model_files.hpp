#pragma once

#include <lodemill/io/model_file.hpp>
#ifdef LODEMILL_ONNX
#include <lodemill/onnx.hpp>
#endif

#include "settings.hpp"

namespace cli {

#ifdef LODEMILL_ONNX

/// A model file, or a network in a file whose name ends in `.onnx`.
inline lm::ModelFile open_model(const std::string& path) {
  if (!path.ends_with(".onnx")) return lm::ModelFile{path};
  return {path, lm::to_bytes(lm::load_onnx(path))};
}

inline std::string onnx_of(const lm::ModelFile& file, lm::Precision input) {
  if (file.kind() == lm::Network::kind) return lm::to_onnx(file.get<lm::Network>(), input);
  if (file.kind() == lm::LinearModel::kind) return lm::to_onnx(file.get<lm::LinearModel>(), input);
  if (file.kind() == lm::TreeModel::kind) return lm::to_onnx(file.get<lm::TreeModel>(), input);
  if (file.kind() == lm::Ensemble::kind) return lm::to_onnx(file.get<lm::Ensemble>(), input);
  throw lm::Error{
      "only networks, linear models, trees and ensembles can be exported, not a model of kind " +
      lm::printable(file.kind())};
}

#else

inline std::string onnx_of(const lm::ModelFile& /*file*/, lm::Precision /*input*/) {
  throw lm::Error{"this program was built without ONNX, which needs protozero"};
}

inline lm::ModelFile open_model(const std::string& path) {
  if (path.ends_with(".onnx"))
    throw lm::Error{"this program was built without ONNX, which needs protozero"};
  return lm::ModelFile{path};
}

#endif

}  // namespace cli
