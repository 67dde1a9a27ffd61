#pragma once

#include "lodemill/bp/detail/forward.hpp"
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
    results.write(rows,
                  [&](Index i, Index column) { return targets.undo(column, last[i][column]); });
  });
}

template <>
struct Codec<Network> {
  static Json write(const Network& network) {
    require_trained(network);
    const auto& [preprocessor, layers, loss, targets, state, rows, precision] = network.parts();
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
        .preprocessor = Preprocessor{decode<Schema>(json.at("schema")),
                                     scaling(json.at("features")), read_reals(json.at("means"))},
        .loss = named_value<NetworkLoss>(json.at("loss")),
        .targets = scaling(json.at("targets"))};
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
