#pragma once

#include "lodemill/bp/model.hpp"
#include "lodemill/io/detail/onnx_writer.hpp"
#include "lodemill/linear/model.hpp"

namespace lodemill::detail::onnx {

/// Puts each column of `values` on its scale, or with `undo` takes it back.
inline Name add_transforms(GraphWriter& graph, const Name& values,
                           std::span<const Transform> transforms, bool undo) {
  Name result = values;
  for (const Scale scale : {Scale::log, Scale::signed_log}) {
    std::vector<double> chosen;
    std::vector<double> units;
    for (const Transform transform : transforms) {
      chosen.push_back(transform.scale == scale ? 1 : 0);
      units.push_back(transform.unit);
    }
    if (std::ranges::count(chosen, 1) == 0) continue;
    Name own = scale == Scale::log ? values : graph("Abs", {values});
    if (undo) own = graph("Exp", {graph("Min", {own, graph.scalar(Transform::max_exponent)})});
    if (scale == Scale::signed_log)
      own = undo ? graph("Mul", {graph("Sub", {own, graph.scalar(1)}), graph.vector(units)})
                 : graph("Add", {graph("Div", {own, graph.vector(units)}), graph.scalar(1)});
    if (!undo) own = graph("Log", {own});
    if (scale == Scale::signed_log) own = graph("Mul", {own, graph("Sign", {values})});
    result = graph("Where", {graph.vector(chosen, ElementType::boolean), own, result});
  }
  return result;
}

/// The inputs of the numeric `features`, in doubles.
inline Name add_numbers(GraphWriter& graph, const Name& x, const Preprocessor& preprocessor,
                        const std::vector<Index>& features) {
  std::vector<Transform> transforms;
  std::vector<double> means;
  std::vector<double> offsets;
  std::vector<double> scales;
  for (const Index feature : features) {
    transforms.push_back(transform_of(preprocessor.transforms(), feature));
    means.push_back(feature < std::ssize(preprocessor.means()) ? preprocessor.means()[feature] : 0);
    offsets.push_back(preprocessor.scaling().offset(feature));
    scales.push_back(preprocessor.scaling().scale(feature));
  }
  const Name given = preprocessor.one_hot().is_identity()
                         ? x
                         : graph("Gather", {x, graph.integers(features)}, {{"axis", 1}});
  Name values = add_transforms(graph, given, transforms, false);
  if (!preprocessor.means().empty())
    values = graph("Where", {graph("IsNaN", {given}), graph.vector(means), values});
  if (preprocessor.scaling().scales.empty()) return values;
  return graph("Mul", {graph("Sub", {values, graph.vector(offsets)}), graph.vector(scales)});
}

/// The sum of the weights of the categorical `features`' inputs. A missing or unknown category
/// looks up a row of zeros.
inline Name add_categories(GraphWriter& graph, const Name& x, const OneHot& one_hot,
                           const std::vector<Index>& features, const Layer& layer,
                           ElementType type) {
  std::vector<double> table(layer.outputs);
  std::vector<double> firsts;
  std::vector<double> counts;
  for (const Index feature : features) {
    const Index rows_so_far = std::ssize(table) / layer.outputs;
    firsts.push_back(static_cast<double>(rows_so_far));
    counts.push_back(static_cast<double>(one_hot.categories(feature)));
    const auto first = layer.weights.begin() + one_hot.first_input(feature) * layer.outputs;
    table.insert(table.end(), first, first + one_hot.categories(feature) * layer.outputs);
  }
  const Name codes = graph("Gather", {x, graph.integers(features)}, {{"axis", 1}});
  const Name zero = graph.scalar(0);
  const Name within = graph("And", {graph("GreaterOrEqual", {codes, zero}),
                                    graph("Less", {codes, graph.vector(counts)})});
  const Name rows = graph("Where", {within, graph("Add", {codes, graph.vector(firsts)}), zero});
  const Name whole = graph(
      "Equal", {graph.cast(graph.cast(rows, ElementType::int64), ElementType::float64), rows});
  const Name weights = graph(
      "Gather", {graph.constant(table, {std::ssize(table) / layer.outputs, layer.outputs}, type),
                 graph.cast(graph("Where", {whole, rows, zero}), ElementType::int64)});
  return graph("ReduceSum", {weights, graph.integers(std::array{Index{1}})}, {{"keepdims", 0}});
}

inline Name add_biases(GraphWriter& graph, const Layer& layer, ElementType type) {
  return graph.constant(std::span{layer.weights}.last(layer.outputs), {layer.outputs}, type);
}

/// The sums of a first `layer`, from the features.
inline Name add_first_layer(GraphWriter& graph, const Name& x, const Preprocessor& preprocessor,
                            const Layer& layer, ElementType type) {
  std::array<std::vector<Index>, 2> features;  // The numeric ones, and the categorical ones.
  std::vector<double> weights;
  for (Index feature = 0; feature < preprocessor.schema().width; ++feature) {
    const bool categorical = preprocessor.schema().categorical(feature);
    features[categorical ? 1 : 0].push_back(feature);
    const auto first =
        layer.weights.begin() + preprocessor.one_hot().first_input(feature) * layer.outputs;
    if (!categorical) weights.insert(weights.end(), first, first + layer.outputs);
  }
  Name sums = add_biases(graph, layer, type);
  if (!features[0].empty())
    sums = graph("Gemm",
                 {graph.cast(add_numbers(graph, x, preprocessor, features[0]), type),
                  graph.constant(weights, {std::ssize(features[0]), layer.outputs}, type), sums});
  if (features[1].empty()) return sums;
  return graph("Add",
               {sums, add_categories(graph, x, preprocessor.one_hot(), features[1], layer, type)});
}

inline Name add_activation(GraphWriter& graph, const Name& sums, Activation activation,
                           ElementType type) {
  using enum Activation;
  if (activation == linear) return sums;
  if (activation == silu) return graph("Mul", {sums, graph("Sigmoid", {sums})});
  if (activation != gelu)
    return graph(activation == relu      ? "Relu"
                 : activation == tanh    ? "Tanh"
                 : activation == sigmoid ? "Sigmoid"
                                         : "Softmax",
                 {sums});
  // ONNX Runtime has Erf for floats only.
  const Name scaled = graph.cast(graph("Div", {sums, graph.scalar(std::numbers::sqrt2, type)}),
                                 ElementType::float32);
  const Name gate = graph("Add", {graph.cast(graph("Erf", {scaled}), type), graph.scalar(1, type)});
  return graph("Mul", {graph("Mul", {sums, gate}), graph.scalar(0.5, type)});
}

/// Adds the label of the class that has a row's largest `values`.
inline void add_labels(GraphWriter& graph, const Name& values, const Classes& classes) {
  const Name places = graph("ArgMax", {values}, {{"axis", 1}, {"keepdims", 0}});
  graph.output("label", graph("Gather", {graph.integers(classes.labels), places}),
               ElementType::int64, {});
}

/// Turns one column of `values` into two: 0 and the values, or with `complement` 1 minus them
/// first.
inline Name add_first_class(GraphWriter& graph, const Name& values, bool complement) {
  return graph("Concat", {graph("Sub", {complement ? graph.scalar(1) : values, values}), values},
               {{"axis", 1}});
}

inline Name add_normalised(GraphWriter& graph, const Name& values) {
  return graph("Div", {values, graph("ReduceSum", {values, graph.integers(std::array{Index{1}})})});
}

inline void add_model(GraphWriter& graph, const Name& x, const Network& network) {
  const NetworkParts& parts = network.parts();
  const auto type =
      parts.precision == Precision::float32 ? ElementType::float32 : ElementType::float64;
  Name values;
  for (const Layer& layer : parts.layers) {
    values =
        values.empty()
            ? add_first_layer(graph, x, parts.preprocessor, layer, type)
            : graph("Gemm",
                    {values,
                     graph.constant(std::span{layer.weights}.first(layer.inputs * layer.outputs),
                                    {layer.inputs, layer.outputs}, type),
                     add_biases(graph, layer, type)});
    values = add_activation(graph, values, layer.activation, type);
  }
  values = graph.cast(values, ElementType::float64);
  if (network.classifies()) {
    add_labels(graph, values, network.schema().classes);
    if (parts.layers.back().activation == Activation::sigmoid)
      values = add_normalised(graph, values);
  } else {
    values = graph("Add", {graph("Div", {values, graph.vector(parts.targets.scales)}),
                           graph.vector(parts.targets.offsets)});
    values = add_transforms(graph, values, parts.target_transforms, true);
  }
  graph.output(network.has_probabilities() ? "probabilities" : "outputs", values,
               ElementType::float64, network.schema().outputs());
}

inline void add_model(GraphWriter& graph, const Name& x, const LinearModel& model) {
  Layer layer{model.inputs(), std::ssize(model.planes())};
  for (Index input = 0; input <= layer.inputs; ++input) {
    for (const Hyperplane& plane : model.planes())
      layer.weights.push_back(input < layer.inputs ? plane.weights[input] : plane.bias);
  }
  const Name values = add_first_layer(graph, x, model.preprocessor(), layer, ElementType::float64);
  const Name scores = layer.outputs == 1 ? add_first_class(graph, values, false) : values;
  add_labels(graph, scores, model.schema().classes);
  if (model.has_probabilities()) {
    const Name odds_against =
        graph("Exp", {graph("Min", {graph("Neg", {values}), graph.scalar(700)})});
    graph.output(
        "probabilities",
        layer.outputs == 1
            ? graph("Softmax", {scores})
            : add_normalised(graph, graph("Div", {graph.scalar(1),
                                                  graph("Add", {odds_against, graph.scalar(1)})})),
        ElementType::float64, model.schema().outputs());
  }
  graph.output("decision_values", values, ElementType::float64, layer.outputs);
}

}  // namespace lodemill::detail::onnx
