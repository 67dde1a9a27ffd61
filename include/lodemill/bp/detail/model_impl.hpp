#pragma once

#include "lodemill/bp/detail/kernels.hpp"
#include "lodemill/bp/model.hpp"
#include "lodemill/io/detail/model_codec.hpp"

namespace lodemill {

namespace detail {

inline void require_trained(const Network& network) {
  if (network.layers().empty()) fail("the model has not been trained");
}

inline void require_classes(const Network& network) {
  require_trained(network);
  if (!network.classifies())
    fail("this network predicts real targets, not classes; ask for its outputs");
}

/// The forward pass for one row at a time, in doubles.
class RowPredictor {
 public:
  /// Throws unless `rows` (a `Features`, or the width of one row) fits the network.
  RowPredictor(const Network& network, const auto& rows) : network_{network} {
    require_trained(network);
    network.parts().preprocessor.require_fit(rows);
    for (const Layer& layer : network.layers())
      width_ = std::max(width_, PaddedMatrix<double>::padded(layer.outputs));
    heap_.resize(width_ > Network::stack_width ? 2 * width_ : 0);
  }

  /// The result is valid until the next call.
  template <class Row>
  std::span<const double> outputs(const Row& row) {
    const auto layers = network_.layers();
    const NetworkParts& parts = network_.parts();
    for (Index index = 0; index < std::ssize(layers); ++index) {
      const Layer& layer = layers[index];
      double* const sums = values(index);
      std::fill_n(sums, PaddedMatrix<double>::padded(layer.outputs), 0);
      const auto add = [&layer, sums](Index input, double value) {
        const double* const weights = layer.weights.data() + input * layer.outputs;
        for (Index i = 0, count = value != 0 ? layer.outputs : 0; i < count; ++i)
          sums[i] += value * weights[i];
      };
      vectorized([&] {
        if (index == 0) parts.preprocessor.for_each_input(row, add);
        for (Index i = 0; index > 0 && i < layer.inputs; ++i) add(i, values(index - 1)[i]);
        add(layer.inputs, 1);
      });
      LODEMILL_KERNEL(activate<double>)(layer.activation, {sums, 0}, 1, layer.outputs);
    }
    const std::span last(values(std::ssize(layers) - 1), layers.back().outputs);
    for (Index i = 0; !network_.classifies() && i < std::ssize(last); ++i)
      last[i] = parts.targets.undo(i, last[i]);
    return last;
  }

  template <class Row>
  Label label(const Row& row) {
    const auto last = outputs(row);
    return network_.schema().classes.labels[std::ranges::max_element(last) - last.begin()];
  }

 private:
  double* values(Index layer) {
    return (heap_.empty() ? stack_.data() : heap_.data()) + layer % 2 * width_;
  }

  const MaskedTraps masked_;
  const Network& network_;
  Index width_ = 0;  // The padded width of the widest layer.
  std::vector<double> heap_;
  std::array<double, 2 * Network::stack_width> stack_;
};

template <>
struct Codec<Network> {
  static Json write(const Network& network) {
    require_trained(network);
    const auto& [preprocessor, layers, loss, targets, state, rows] = network.parts();
    require_room_for_json(network.connections() + 3 * network.schema().width + state.first.size() +
                          state.second.size());
    const auto scaling = [](const Standardization& own) -> Json {
      return {{"offsets", own.offsets}, {"scales", own.scales}};
    };
    Json json = {{"schema", encode(network.schema())},
                 {"loss", name_of(loss)},
                 {"features", scaling(preprocessor.scaling())},
                 {"targets", scaling(targets)},
                 {"means", preprocessor.means()}};
    for (const auto& [inputs, outputs, activation, weights] : layers)
      json["layers"].push_back({{"inputs", inputs},
                                {"outputs", outputs},
                                {"activation", name_of(activation)},
                                {"weights", weights}});
    if (rows > 0) json["rows"] = rows;
    if (!state.empty())
      json["state"] = {{"epochs", state.epochs},
                       {"steps", state.steps},
                       {"first", state.first},
                       {"second", state.second}};
    return json;
  }

  static Network read(const Json& json) {
    const auto count = [](const Json& object, const char* name) {
      return read_integer<Index>(object.at(name));
    };
    const auto scaling = [](const Json& own) -> Standardization {
      return {own.at("offsets"), own.at("scales")};
    };
    NetworkParts parts{.preprocessor = Preprocessor{decode<Schema>(json.at("schema")),
                                                    scaling(json.at("features")), json.at("means")},
                       .loss = named_value<NetworkLoss>(json.at("loss")),
                       .targets = scaling(json.at("targets"))};
    for (const auto& layer : json.at("layers"))
      parts.layers.push_back({count(layer, "inputs"), count(layer, "outputs"),
                              named_value<Activation>(layer.at("activation")),
                              layer.at("weights")});
    if (const auto state = json.find("state"); state != json.end())
      parts.state = {count(*state, "epochs"), count(*state, "steps"), state->at("first"),
                     state->at("second")};
    if (json.contains("rows"))
      parts.rows = std::clamp<Index>(count(json, "rows"), 0, Index{1} << 60);
    return Network{std::move(parts)};
  }
};

}  // namespace detail

LODEMILL_API Network::Network(NetworkParts parts) : parts_{std::move(parts)} {
  Index inputs = parts_.preprocessor.inputs();
  for (const Layer& layer : parts_.layers) {
    if (layer.inputs != inputs || layer.outputs < 1 || layer.outputs > max_neurons ||
        std::ssize(layer.weights) != layer.connections() || !detail::all_finite(layer.weights))
      detail::fail("a layer needs a finite weight from each output of the one before, and a bias");
    inputs = layer.outputs;
  }
  if (parts_.layers.empty() ||
      inputs != (classifies() ? schema().classes.size() : std::ssize(schema().targets)))
    detail::fail("the last layer needs an output for each class or target");
  parts_.preprocessor.scaling().check(schema().width);
  parts_.targets.check(classifies() ? 0 : inputs);
  parts_.state.check(connections());
}

LODEMILL_API std::vector<Label> Network::predict(const Features& x) const {
  detail::require_classes(*this);
  detail::RowPredictor predictor{*this, x};
  std::vector<Label> labels(x.rows());
  for (Index row = 0; row < x.rows(); ++row)
    labels[row] = predictor.label(detail::FeatureRow{x, row});
  return labels;
}

LODEMILL_API Label Network::predict_one(RowView row) const {
  detail::require_classes(*this);
  return detail::RowPredictor{*this, row.size()}.label(row);
}

LODEMILL_API RowMatrix Network::outputs(const Features& x) const {
  detail::RowPredictor predictor{*this, x};
  RowMatrix result{x.rows(), layers().back().outputs};
  for (Index row = 0; row < x.rows(); ++row)
    std::ranges::copy(predictor.outputs(detail::FeatureRow{x, row}), result.row(row).begin());
  return result;
}

LODEMILL_API void Network::outputs_one(RowView row, std::span<double> result) const {
  detail::RowPredictor predictor{*this, row.size()};
  if (std::ssize(result) != layers().back().outputs)
    detail::fail("the network has ", layers().back().outputs, " outputs, not ", result.size());
  std::ranges::copy(predictor.outputs(row), result.begin());
}

LODEMILL_API RowMatrix Network::probabilities(const Features& x) const {
  const detail::MaskedTraps masked;
  detail::require_classes(*this);
  if (const auto last = layers().back().activation;
      last != Activation::softmax && last != Activation::sigmoid)
    detail::fail("only a network whose output is a softmax or sigmoids has probabilities");
  RowMatrix result = outputs(x);
  for (Index row = 0; row < result.rows(); ++row) {
    double total = 0;
    for (double& p : result.row(row)) total += p += 1e-300;
    for (double& p : result.row(row)) p /= total;
  }
  return result;
}

}  // namespace lodemill
