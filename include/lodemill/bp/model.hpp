#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "lodemill/bp/layer.hpp"
#include "lodemill/bp/state.hpp"
#include "lodemill/data/dataset.hpp"
#include "lodemill/data/detail/conform.hpp"
#include "lodemill/data/detail/one_hot.hpp"
#include "lodemill/data/row_matrix.hpp"
#include "lodemill/data/standardization.hpp"
#include "lodemill/io/model_file.hpp"

namespace lodemill {

/// Half the sum of the squared errors, or the cross-entropy of a softmax or of sigmoids.
enum class NetworkLoss { squared_error, cross_entropy };

inline constexpr std::array<std::string_view, 2> network_loss_names = {"squared_error",
                                                                       "cross_entropy"};

/// All that a `Network` is made of.
struct NetworkParts {
  Schema schema = {};
  std::vector<Layer> layers = {};
  NetworkLoss loss = NetworkLoss::squared_error;
  Standardization features = {};   ///< Categories are left as they are.
  Standardization targets = {};    ///< Of a regression.
  std::vector<double> means = {};  ///< Empty, or what stands for each feature where it is missing.
  OptimizerState state = {};       ///< Empty unless training was asked to keep it.

  friend bool operator==(const NetworkParts&, const NetworkParts&) = default;
};

/// A feed-forward network. A plain value: it needs no MPI, and threads may share one.
///
/// It takes rows and gives real targets in the data's units. Its inputs are the numeric features,
/// and one for each category of the others. A classifier has an output for each class.
class Network {
 public:
  static constexpr std::string_view kind = "network";

  /// One row is predicted on the stack, if no layer is wider than this.
  static constexpr Index stack_width = 2048;

  /// A model to assign to. Predicting with it throws.
  Network() = default;

  /// Throws unless the parts fit each other, and all numbers are finite.
  explicit Network(NetworkParts parts) : parts_{std::move(parts)}, one_hot_{parts_.schema} {
    Index inputs = one_hot_.inputs();
    for (const Layer& layer : parts_.layers) {
      if (layer.inputs != inputs || layer.outputs < 1 || layer.outputs > max_neurons ||
          std::ssize(layer.weights) != layer.connections() || !detail::all_finite(layer.weights)) {
        detail::fail(
            "a layer needs a finite weight from each output of the one before, and a bias");
      }
      inputs = layer.outputs;
      widest_ = std::max(widest_, layer.outputs);
    }
    if (parts_.layers.empty() ||
        inputs != (classifies() ? schema().classes.size() : std::ssize(schema().targets)))
      detail::fail("the last layer needs an output for each class or target");
    parts_.features.check(schema().width);
    parts_.targets.check(classifies() ? 0 : inputs);
    if (!parts_.means.empty() &&
        (std::ssize(parts_.means) != schema().width || !detail::all_finite(parts_.means)))
      detail::fail("each feature needs a finite mean");
    parts_.state.check(connections());
  }

  /// The label of each row. Throws on a missing number, unless the model was trained to fill it in.
  [[nodiscard]] std::vector<Label> predict(const Features& x) const {
    require_classes();
    std::vector<Label> labels(x.rows());
    for_each_row(
        x, [&](Index row, std::span<const double> values) { labels[row] = label_of(values); });
    return labels;
  }

  /// The same, with columns and categories matched by name.
  [[nodiscard]] std::vector<Label> predict(const Dataset& data) const {
    return predict(features_of(data, schema()));
  }

  /// The label of one row, such as a `std::array` or `x.row(i)`. See `stack_width`.
  template <DenseRow Row>
  [[nodiscard]] Label predict_one(const Row& row) const {
    require_classes();
    Scratch scratch{widest_};
    return label_of(propagate_one(row, scratch));
  }

  /// For each row, the predicted targets, or a classifier's last layer.
  [[nodiscard]] RowMatrix outputs(const Features& x) const {
    require_trained();
    RowMatrix result{x.rows(), layers().back().outputs};
    for_each_row(x, [&](Index row, std::span<const double> values) {
      std::ranges::copy(values, result.row(row).begin());
    });
    return result;
  }

  [[nodiscard]] RowMatrix outputs(const Dataset& data) const {
    return outputs(features_of(data, schema()));
  }

  /// The same for one row, into `result`. See `stack_width`.
  template <DenseRow Row>
  void outputs_one(const Row& row, std::span<double> result) const {
    Scratch scratch{widest_};
    const auto values = propagate_one(row, scratch);
    if (result.size() != values.size())
      detail::fail("the network has ", values.size(), " outputs, not ", result.size());
    std::ranges::copy(values, result.begin());
  }

  /// For each row, the probability of each class. Throws unless the output is a softmax or
  /// sigmoids.
  [[nodiscard]] RowMatrix probabilities(const Features& x) const {
    const detail::MaskedTraps masked;
    require_classes();
    if (const auto last = layers().back().activation;
        last != Activation::softmax && last != Activation::sigmoid)
      detail::fail("only a network whose output is a softmax or sigmoids has probabilities");
    RowMatrix result = outputs(x);
    for (Index row = 0; row < result.rows(); ++row) {
      double total = 0;
      for (double& share : result.row(row)) total += share += 1e-300;
      for (double& share : result.row(row)) share /= total;
    }
    return result;
  }

  [[nodiscard]] RowMatrix probabilities(const Dataset& data) const {
    return probabilities(features_of(data, schema()));
  }

  [[nodiscard]] const NetworkParts& parts() const { return parts_; }
  [[nodiscard]] const Schema& schema() const { return parts_.schema; }
  [[nodiscard]] std::span<const Layer> layers() const { return parts_.layers; }
  [[nodiscard]] bool classifies() const { return schema().classes.size() > 0; }

  /// The weights and biases.
  [[nodiscard]] Index connections() const {
    return std::transform_reduce(layers().begin(), layers().end(), Index{0}, std::plus{},
                                 [](const Layer& layer) { return layer.connections(); });
  }

  [[nodiscard]] Json to_json() const {
    require_trained();
    std::size_t values = parts_.state.first.size() + parts_.state.second.size();
    for (const Layer& layer : layers()) values += layer.weights.size() + 3 * layer.inputs;
    detail::require_room_for_json(values);
    Json json = {{"schema", schema().to_json()},
                 {"loss", network_loss_names.at(static_cast<std::size_t>(parts_.loss))},
                 {"features", parts_.features.to_json()},
                 {"targets", parts_.targets.to_json()},
                 {"means", parts_.means}};
    for (const Layer& layer : layers()) json["layers"].push_back(layer.to_json());
    if (!parts_.state.empty()) json["state"] = parts_.state.to_json();
    return json;
  }

  static Network from_json(const Json& json) {
    std::vector<Layer> layers;
    for (const auto& layer : json.at("layers")) layers.push_back(Layer::from_json(layer));
    return Network{
        {Schema::from_json(json.at("schema")), std::move(layers),
         static_cast<NetworkLoss>(detail::place_of(json.at("loss"), network_loss_names)),
         Standardization::from_json(json.at("features")),
         Standardization::from_json(json.at("targets")), json.at("means"),
         json.contains("state") ? OptimizerState::from_json(json["state"]) : OptimizerState{}}};
  }

  friend bool operator==(const Network&, const Network&) = default;

 private:
  /// Room for the values of two layers.
  class Scratch {
   public:
    explicit Scratch(Index width) : width_{width}, heap_(width > stack_width ? 2 * width : 0) {}
    double* operator[](Index layer) {
      return (heap_.empty() ? stack_.data() : heap_.data()) + layer % 2 * width_;
    }

   private:
    Index width_;
    std::vector<double> heap_;
    std::array<double, 2 * stack_width> stack_;
  };

  void require_trained() const {
    if (layers().empty()) detail::fail("the model has not been trained");
  }

  void require_classes() const {
    require_trained();
    if (!classifies())
      detail::fail("this network predicts real targets, not classes; ask for its outputs");
  }

  [[nodiscard]] Label label_of(std::span<const double> values) const {
    return schema().classes.labels[std::ranges::max_element(values) - values.begin()];
  }

  template <class Use>
  void for_each_row(const Features& x, Use use) const {
    const detail::MaskedTraps masked;
    x.check();
    if (!schema().sparse) detail::require_width(x, schema());
    Scratch scratch{widest_};
    for (Index row = 0; row < x.rows(); ++row) {
      // Centring gives the absent values of a sparse row a weight.
      const bool visit_all = x.sparse() != nullptr && !schema().sparse;
      use(row, propagate(scratch, [&](auto visit) {
            for (Index i = 0; visit_all && i < schema().width; ++i) visit(i, x(row, i));
            if (!visit_all) detail::OneHot::for_each_value(x, row, visit);
          }));
    }
  }

  template <DenseRow Row>
  std::span<const double> propagate_one(const Row& row, Scratch& scratch) const {
    const detail::MaskedTraps masked;
    const auto width = static_cast<Index>(row.size());
    require_trained();
    if (!schema().sparse) detail::require_width(width, schema());
    return propagate(scratch, [&](auto visit) {
      for (Index feature = 0; feature < width; ++feature)
        visit(feature, detail::value_at(row, feature));
    });
  }

  /// `for_each_value(visit)` calls `visit(feature, value)` on a row.
  template <class ForEachValue>
  std::span<const double> propagate(Scratch& scratch, ForEachValue for_each_value) const {
    const Layer& first = layers().front();
    std::fill_n(scratch[0], first.outputs, 0);
    for_each_value([&](Index feature, double value) {
      if (feature >= schema().width) return;
      const auto [input, amount] = one_hot_(feature, value);
      first.add(
          input,
          parts_.features(feature, std::isfinite(amount) ? amount : stand_in(feature, amount)),
          scratch[0]);
    });
    return propagate_rest(scratch);
  }

  std::span<const double> propagate_rest(Scratch& scratch) const {
    layers().front().finish(scratch[0]);
    for (Index place = 1; place < std::ssize(layers()); ++place) {
      const Layer& layer = layers()[place];
      std::fill_n(scratch[place], layer.outputs, 0);
      for (Index i = 0; i < layer.inputs; ++i) layer.add(i, scratch[place - 1][i], scratch[place]);
      layer.finish(scratch[place]);
    }
    const std::span values(scratch[std::ssize(layers()) - 1], layers().back().outputs);
    for (Index i = 0; !classifies() && i < std::ssize(values); ++i)
      values[i] = parts_.targets.undo(i, values[i]);
    return values;
  }

  [[nodiscard]] double stand_in(Index feature, double value) const {
    if (std::isnan(value) && !parts_.means.empty()) return parts_.means[feature];
    detail::fail("column ", detail::quote(schema().name(feature)), ": ",
                 std::isnan(value) ? detail::missing_value_refused : "the value is not finite");
  }

  NetworkParts parts_;
  detail::OneHot one_hot_;
  Index widest_ = 0;
};

}  // namespace lodemill
