#pragma once

#include "lodemill/bp/detail/derivatives.hpp"
#include "lodemill/io/detail/model_codec.hpp"

namespace lodemill {

namespace detail {

inline void require_trained(const Network& network) {
  if (network.layers().empty()) fail("the model has not been trained");
}

inline void require_classes(const Network& network) {
  require_trained(network);
  require_classes(network.schema());
}

template <class Rows>
void write_labels(const Network& network, const Rows& x, Index count, ResultView labels,
                  int threads) {
  require_classes(network);
  labels.require_shape(count, 1);
  const auto& known = network.schema().classes.labels;
  run_forward(network, x, threads, [&](Range rows, auto last) {
    labels.write(rows, [&](Index i, Index /*column*/) {
      return known[std::max_element(last[i], last[i] + known.size()) - last[i]];
    });
  });
}

template <class Rows>
void write_outputs(const Network& network, const Rows& x, Index count, ResultView results,
                   int threads) {
  require_trained(network);
  results.require_shape(count, network.layers().back().outputs);
  const Standardization& targets = network.parts().targets;
  run_forward(network, x, threads, [&](Range rows, auto last) {
    if (network.classifies())
      return results.write(rows, [&](Index i, Index column) { return last[i][column]; });
    if (const auto& transforms = network.parts().target_transforms; !transforms.empty())
      return results.write(rows, [&](Index i, Index column) {
        return transforms[column].undo(targets.undo(column, last[i][column]));
      });
    results.write(rows,
                  [&](Index i, Index column) { return targets.undo(column, last[i][column]); });
  });
}

inline void write_products(const Network& network, Mode mode, const Features& x,
                           const Features& vectors, ResultView results, int threads) {
  require_trained(network);
  vectors.check();
  if (vectors.rows() != x.rows())
    fail("there are ", x.rows(), " rows, but ", vectors.rows(), " vectors");
  write_products(network, mode, x, x.rows(), vectors.width(), std::cref(vectors), results, threads);
}

inline void write_products(const Network& network, Mode mode, RowView row, RowView vector,
                           ResultView results) {
  require_trained(network);
  write_products(
      network, mode, row, 1, vector.size(), [&](Index /*row*/, Index j) { return vector[j]; },
      results, 1);
}

template <>
struct Codec<Network> {
  static Json write(const Network& network) {
    require_trained(network);
    const auto& [preprocessor, layers, loss, targets, state, rows, precision, transforms] =
        network.parts();
    require_room_for_json(3 * network.schema().columns.size() + 16 * layers.size());
    const bool single = precision == Precision::float32;
    const auto scaling = [](const Standardization& own) -> Json {
      return {{"offsets", array_of(own.offsets)}, {"scales", array_of(own.scales)}};
    };
    Json json = {{"schema", encode(network.schema())},
                 {"loss", name_of(loss)},
                 {"features", scaling(preprocessor.scaling())},
                 {"targets", scaling(targets)},
                 {"means", array_of(preprocessor.means())}};
    for (const auto& [inputs, outputs, activation, weights] : layers)
      json["layers"].push_back({{"inputs", inputs},
                                {"outputs", outputs},
                                {"activation", name_of(activation)},
                                {"weights", array_of(weights, outputs, single)}});
    if (single) json["precision"] = name_of(precision);
    if (rows > 0) json["rows"] = rows;
    write_transforms(json, "input_scale", preprocessor.transforms());
    write_transforms(json, "target_scale", transforms);
    if (!state.empty())
      json["state"] = {{"epochs", state.epochs},
                       {"steps", state.steps},
                       {"first", array_of(state.first, 0, single)},
                       {"second", array_of(state.second, 0, single)}};
    return json;
  }

  static Network read(const Json& json) {
    const auto count = [](const Json& object, const char* name) {
      return read_integer<Index>(object.at(name));
    };
    const auto scaling = [](const Json& own) -> Standardization {
      return {read_reals(own.at("offsets")), read_reals(own.at("scales"))};
    };
    NetworkParts parts{
        .preprocessor =
            Preprocessor{decode<Schema>(json.at("schema")), scaling(json.at("features")),
                         read_reals(json.at("means")), read_transforms(json, "input_scale")},
        .loss = named_value<NetworkLoss>(json.at("loss")),
        .targets = scaling(json.at("targets")),
        .target_transforms = read_transforms(json, "target_scale")};
    if (json.contains("precision")) parts.precision = named_value<Precision>(json["precision"]);
    const bool single = parts.precision == Precision::float32;
    for (const auto& layer : json.at("layers"))
      parts.layers.push_back({count(layer, "inputs"), count(layer, "outputs"),
                              named_value<Activation>(layer.at("activation")),
                              read_reals(layer.at("weights"), single)});
    if (const auto state = json.find("state"); state != json.end())
      parts.state = {count(*state, "epochs"), count(*state, "steps"),
                     read_reals(state->at("first"), single),
                     read_reals(state->at("second"), single)};
    if (json.contains("rows"))
      parts.rows = std::clamp<Index>(count(json, "rows"), 0, Index{1} << 60);
    return Network{std::move(parts)};
  }
};

}  // namespace detail

LODEMILL_API Network::Network(NetworkParts parts) : parts_{std::move(parts)} {
  const detail::MaskedTraps masked;
  const bool single = parts_.precision == Precision::float32;
  const auto round = [single](std::vector<double>& values) {
    detail::vectorized([&] {
      for (double& value : std::span{values}.first(single ? values.size() : 0))
        value = static_cast<float>(value);
    });
  };
  round(parts_.state.first);
  round(parts_.state.second);
  Index inputs = parts_.preprocessor.inputs();
  for (Layer& layer : parts_.layers) {
    round(layer.weights);
    if (layer.inputs != inputs || layer.outputs < 1 || layer.outputs > max_neurons ||
        std::ssize(layer.weights) != layer.connections() || !detail::all_finite(layer.weights))
      detail::fail("a layer needs a finite weight from each output of the one before, and a bias");
    inputs = layer.outputs;
    const auto pack = [&]<class T>(std::vector<Buffer<T>>& all) {
      detail::vectorized([&] {
        all.push_back(detail::in_panels<T>(
            layer.inputs + 1, layer.outputs,
            [&](Index row, Index column) { return layer.weight(row, column); }));
      });
    };
    single ? pack(std::get<0>(panels_)) : pack(std::get<1>(panels_));
  }
  if (parts_.layers.empty() ||
      inputs != (classifies() ? schema().classes.size() : std::ssize(schema().targets)))
    detail::fail("the last layer needs an output for each class or target");
  parts_.preprocessor.scaling().check(schema().width);
  parts_.targets.check(classifies() ? 0 : inputs);
  detail::check_transforms(parts_.target_transforms, classifies() ? 0 : inputs);
  if (is_gated(layers().back().activation))
    detail::fail("the last layer cannot be a GELU or a SiLU");
  parts_.state.check(connections());
}

LODEMILL_API void Network::predict(const Features& x, ResultView labels, int threads) const {
  detail::write_labels(*this, x, x.rows(), labels, threads);
}

LODEMILL_API Label Network::predict_one(RowView row) const {
  std::array<Label, 1> label{};
  detail::write_labels(*this, row, 1, label, 1);
  return label[0];
}

LODEMILL_API void Network::outputs(const Features& x, ResultView results, int threads) const {
  detail::write_outputs(*this, x, x.rows(), results, threads);
}

LODEMILL_API void Network::outputs_one(RowView row, ResultView results) const {
  detail::write_outputs(*this, row, 1, results, 1);
}

LODEMILL_API const detail::LayerPanels& Network::transposed_panels() const {
  std::call_once(transposed_->made, [this] {
    detail::LayerPanels all;
    const auto pack = [this]<class T>(std::vector<Buffer<T>>& own) {
      for (const Layer& layer : layers())
        own.push_back(detail::in_panels<T>(
            layer.outputs, layer.inputs,
            [&](Index output, Index input) { return layer.weight(input, output); }));
    };
    parts_.precision == Precision::float32 ? pack(std::get<0>(all)) : pack(std::get<1>(all));
    transposed_->panels = std::move(all);
  });
  return transposed_->panels;
}

LODEMILL_API void Network::jacobian(RowView row, ResultView results) const {
  detail::require_trained(*this);
  results.require_shape(schema().outputs(), schema().width);
  detail::for_each_derivative(*this, row, 1,
                              [&](Index /*row*/, Index output, Index feature, double value) {
                                results.set(output, feature, value);
                              });
}

LODEMILL_API void Network::jacobians(const Features& x, ResultView results, int threads) const {
  detail::require_trained(*this);
  results.require_shape(x.rows(), schema().outputs() * schema().width);
  detail::for_each_derivative(
      *this, x, threads,
      [&, width = schema().width](Index row, Index output, Index feature, double value) {
        results.set(row, output * width + feature, value);
      });
}

LODEMILL_API void Network::jvp(const Features& x, const Features& vectors, ResultView results,
                               int threads) const {
  detail::write_products(*this, detail::Mode::forward, x, vectors, results, threads);
}

LODEMILL_API void Network::jvp_one(RowView row, RowView vector, ResultView results) const {
  detail::write_products(*this, detail::Mode::forward, row, vector, results);
}

LODEMILL_API void Network::vjp(const Features& x, const Features& vectors, ResultView results,
                               int threads) const {
  detail::write_products(*this, detail::Mode::reverse, x, vectors, results, threads);
}

LODEMILL_API void Network::vjp_one(RowView row, RowView vector, ResultView results) const {
  detail::write_products(*this, detail::Mode::reverse, row, vector, results);
}

LODEMILL_API void Network::probabilities(const Features& x, ResultView results, int threads) const {
  detail::require_classes(*this);
  if (!has_probabilities())
    detail::fail("only a network whose output is a softmax or sigmoids has probabilities");
  const Index classes = layers().back().outputs;
  results.require_shape(x.rows(), classes);
  detail::run_forward(*this, x, threads, [&](Range rows, auto last) {
    double total = 1;
    results.write(rows, [&](Index i, Index column) {
      if (column == 0) total = std::accumulate(last[i], last[i] + classes, 0.0);
      return last[i][column] / total;
    });
  });
}

}  // namespace lodemill
