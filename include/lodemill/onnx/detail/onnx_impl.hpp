#pragma once

#include "lodemill/data/detail/schema_codec.hpp"
#include "lodemill/io/detail/model_json.hpp"
#include "lodemill/io/detail/read_bytes.hpp"
#include "lodemill/onnx/detail/export_trees.hpp"
#include "lodemill/onnx/detail/importer.hpp"

namespace lodemill {

namespace detail::onnx {

template <class Model>
std::string export_model(const Model& model, Precision input) {
  const MaskedTraps masked;
  if (model.schema().outputs() == 0) fail("the model has not been trained");
  GraphWriter graph;
  const bool floats = input == Precision::float32;
  graph.input("x", floats ? ElementType::float32 : ElementType::float64, model.schema().width);
  add_model(graph, floats ? graph.cast("x", ElementType::float64) : "x", model);
  return std::move(graph).model(Model::kind, packed(encode(model.schema())));
}

/// Gives the network the names in the `text` of the schema that it was exported with, if they fit.
inline void restore_names(const std::string& text, NetworkParts& parts) {
  if (text.empty()) return;
  Schema schema = decode<Schema>(ModelJsonParser{text}.parse());
  const Schema& own = parts.preprocessor.schema();
  if (schema.width == own.width && OneHot{schema}.is_identity() &&
      schema.classes.size() == own.classes.size() && schema.targets.size() == own.targets.size())
    parts.preprocessor = Preprocessor{std::move(schema), parts.preprocessor.scaling()};
}

}  // namespace detail::onnx

LODEMILL_API std::string to_onnx(const Network& model, Precision input) {
  return detail::onnx::export_model(model, input);
}
LODEMILL_API std::string to_onnx(const LinearModel& model, Precision input) {
  return detail::onnx::export_model(model, input);
}
LODEMILL_API std::string to_onnx(const TreeModel& model, Precision input) {
  return detail::onnx::export_model(model, input);
}
LODEMILL_API std::string to_onnx(const Ensemble& model, Precision input) {
  return detail::onnx::export_model(model, input);
}

LODEMILL_API Network load_onnx(const std::filesystem::path& path) {
  namespace onnx = detail::onnx;
  const detail::MaskedTraps masked;
  // A file starts with its version, which is field 1.
  const auto bytes = detail::read_bytes(path, [](std::string_view start) {
    return start.front() == '\x08' && start.size() < 1U << 31U;
  });
  try {
    onnx::Graph graph = onnx::GraphReader{std::filesystem::absolute(path).parent_path()}.read(
        {bytes.data(), bytes.size()});
    const std::string schema = graph.schema;
    NetworkParts parts = onnx::Importer{std::move(graph)}.run();
    onnx::restore_names(schema, parts);
    return Network{std::move(parts)};
  } catch (const protozero::exception&) {
    detail::fail(path.string(), ": not an ONNX model, or one that was cut short");
  } catch (const detail::Json::exception&) {
    detail::fail(path.string(), ": its schema is damaged");
  } catch (const Error& error) {
    detail::fail(path.string(), ": ", error.what());
  }
}

}  // namespace lodemill
