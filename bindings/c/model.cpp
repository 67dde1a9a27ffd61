// The C library's messages, model files, and the properties of a model.

#include <lodemill/plot/bp.hpp>
#include <lodemill/plot/cluster.hpp>
#include <lodemill/plot/ensemble.hpp>
#include <lodemill/plot/linear.hpp>
#include <lodemill/plot/som.hpp>
#include <lodemill/plot/tree.hpp>
#include <nlohmann/json.hpp>

#include "../text/model_files.hpp"
#include "arrays.hpp"

namespace bindings {
namespace {

/// Keep thread-local data small. The kernel dispatch puts all of this library's into the static TLS
/// block, which has only some hundred bytes free for a library that Python loads.
thread_local std::string last_message;

template <class... Models>
void load_into(std::variant<Models...>& model, const lm::ModelFile& file) {
  if (!((file.kind() == Models::kind && (model = file.get<Models>(), true)) || ...))
    throw lm::Error{"this library does not know models of kind " + lm::printable(file.kind())};
}

int load_model(lodemill_model** model, const std::function<lm::ModelFile()>& open) {
  return guarded([&] {
    required(model, "the place of the model") = nullptr;
    auto loaded = std::make_unique<lodemill_model>();
    load_into(loaded->model, open());
    *model = loaded.release();
  });
}

lm::RowMatrix single(lm::Index number) { return column_of(std::array{number}); }

lm::RowMatrix planes_of(const lm::LinearModel& model, bool biases) {
  lm::RowMatrix all{std::ssize(model.planes()), biases ? 1 : model.inputs()};
  for (lm::Index i = 0; i < all.rows(); ++i) {
    const lm::Hyperplane& plane = model.planes()[i];
    std::ranges::copy(biases ? std::span{&plane.bias, 1} : std::span{plane.weights},
                      all.row(i).begin());
  }
  return all;
}

template <class Model>
std::optional<lm::RowMatrix> property_of(const Model& model, const std::string& name) {
  if (name == "features") return single(model.schema().width);
  if (name == "outputs") return single(model.schema().outputs());
  if (name == "classes") return column_of(model.schema().classes.labels);
  if constexpr (requires { model.has_novelty(); }) {
    if (name == "has_novelty") return single(model.has_novelty() ? 1 : 0);
  }
  if constexpr (requires { model.importance(); }) {
    if (name == "importance") return column_of(model.importance());
  } else if constexpr (std::same_as<Model, lm::LinearModel>) {
    if (name == "weights" || name == "biases") return planes_of(model, name == "biases");
  } else if constexpr (std::same_as<Model, lm::SomModel>) {
    if (name == "codebook") return model.codebook();
    if (name == "u_matrix") return column_of(model.u_matrix());
    if (name == "hits") return column_of(model.hits());
    if (name == "map") return column_of(std::array{model.lattice().rows, model.lattice().columns});
  }
  return {};
}

/// Calls `use(rows, columns, value_at)` for the numbers of a `name`.
template <class Use>
int with_numbers(const lodemill_model* model, const char* name, Use use) {
  return guarded([&] {
    const lodemill_model& own = required(model, "the model");
    const std::string key = string_at(name, "the name");
    if (key == "labels" && own.labels)
      return use(std::ssize(*own.labels), 1,
                 [&](lm::Index row, lm::Index /*column*/) { return (*own.labels)[row]; });
    const auto property =
        std::visit([&](const auto& any) { return property_of(any, key); }, own.model);
    if (!property && !own.numbers.contains(key))
      throw lm::Error{"neither the model nor its report has numbers named \"" + lm::printable(key) +
                      '"'};
    const lm::RowMatrix& numbers = property ? *property : own.numbers.at(key);
    use(numbers.rows(), numbers.cols(), std::cref(numbers));
  });
}

template <class Model>
std::string schema_of(const Model& model) {
  const lm::Schema& schema = model.schema();
  nlohmann::json json = {{"width", schema.width},           {"columns", nlohmann::json::array()},
                         {"label", schema.label},           {"classes", schema.classes.names},
                         {"labels", schema.classes.labels}, {"targets", schema.targets}};
  for (const auto& [name, categories] : schema.columns)
    json["columns"].push_back({{"name", name}, {"categories", categories}});
  if constexpr (std::same_as<Model, lm::Ensemble>)
    json["loss"] = model.loss() ? lm::name_of(*model.loss()) : "";
  if constexpr (std::same_as<Model, lm::LinearModel>) json["loss"] = lm::name_of(model.loss());
  if constexpr (std::same_as<Model, lm::ClusterModel>)
    json["density"] = model.density().grid_points() > 0;
  return json.dump();
}

template <class Model>
std::string model_text(const Model& model, const std::string& name) {
  if (name == "kind") return std::string{Model::kind};
  if (name == "schema") return schema_of(model);
  if (name == "svg") return lm::plot(model);
  if (name == "json") return lm::to_text(model);
  if (name == "onnx") return onnx_of(model);
  if (name != "safetensors")
    throw lm::Error{"a model has no text named \"" + lm::printable(name) + '"'};
  const auto bytes = lm::to_bytes(model);
  return {bytes.begin(), bytes.end()};
}

}  // namespace

void keep_message() noexcept {
  const auto keep = [](const char* message) noexcept {
    try {
      last_message = message;
    } catch (const std::bad_alloc&) {
      last_message = "out of memory";  // A string always has room for that.
    }
  };
  try {
    throw;
  } catch (const std::bad_alloc&) {
    keep("out of memory");
  } catch (const std::exception& error) {
    keep(error.what());
  } catch (...) {
    keep("an exception that is not a std::exception");
  }
}

}  // namespace bindings

const char* lodemill_last_error() { return bindings::last_message.data(); }

const char* lodemill_version() { return LODEMILL_VERSION; }

void lodemill_model_free(lodemill_model* model) { delete model; }

int lodemill_model_copy(const lodemill_model* model, lodemill_model** copy) {
  using namespace bindings;
  return guarded([&] {
    required(copy, "the place of the copy") = nullptr;
    *copy = new lodemill_model{required(model, "the model")};
  });
}

int lodemill_load(const char* path, lodemill_model** model) {
  return bindings::load_model(
      model, [path] { return bindings::open_model(bindings::string_at(path, "the path")); });
}

int lodemill_load_bytes(const char* bytes, int64_t size, lodemill_model** model) {
  return bindings::load_model(model, [=] {
    return lm::ModelFile{
        "the model's bytes",
        {&bindings::required(bytes, "the array of bytes"), bytes + std::max<int64_t>(0, size)}};
  });
}

int lodemill_save(const lodemill_model* model, const char* path) {
  using namespace bindings;
  return guarded([&] {
    const std::string name = string_at(path, "the path");
    std::visit(
        [&](const auto& own) {
          name.ends_with(".onnx") ? lm::write_file(name, onnx_of(own)) : lm::save(own, name);
        },
        required(model, "the model").model);
  });
}

int lodemill_get_shape(const lodemill_model* model, const char* name, int64_t* rows,
                       int64_t* columns) {
  return bindings::with_numbers(model, name,
                                [&](lm::Index height, lm::Index width, const auto& /*value_at*/) {
                                  bindings::required(rows, "the place of the rows") = height;
                                  bindings::required(columns, "the place of the columns") = width;
                                });
}

int lodemill_get(const lodemill_model* model, const char* name, lodemill_array values) {
  return bindings::with_numbers(
      model, name, [&](lm::Index rows, lm::Index columns, const auto& value_at) {
        lm::ResultView out = bindings::results_of(values);
        out.require_shape(rows, columns);
        if (values.type == LODEMILL_FLOAT || values.type == LODEMILL_DOUBLE)
          return out.write({0, rows}, value_at);
        out.write({0, rows}, [&](lm::Index row, lm::Index column) {
          const auto value = static_cast<double>(value_at(row, column));
          if (!std::isless(std::abs(value), 0x1p63) || std::trunc(value) != value)
            throw lm::Error{"these numbers need floats or doubles"};
          return static_cast<lm::Label>(value);
        });
      });
}

int lodemill_get_text(const lodemill_model* model, const char* name, const char** text,
                      int64_t* size) {
  using namespace bindings;
  return guarded([&] {
    thread_local std::string kept;
    const lodemill_model& own = required(model, "the model");
    const std::string key = string_at(name, "the name");
    kept = key == "report"
               ? own.report
               : std::visit([&](const auto& any) { return model_text(any, key); }, own.model);
    required(text, "the place of the text") = kept.c_str();
    if (size != nullptr) *size = std::ssize(kept);
  });
}
