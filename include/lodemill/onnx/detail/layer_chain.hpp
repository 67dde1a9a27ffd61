#pragma once

#include "lodemill/bp/model.hpp"
#include "lodemill/onnx/detail/signal.hpp"

namespace lodemill::detail::onnx {

/// The layers of an imported network. Shifts and scales are folded into the weights beside them,
/// except those of the input and the output, which become the network's own scaling.
class LayerChain {
 public:
  /// Adds a layer that takes `input`. Returns its sums.
  Signal add(const Signal& input, Layer layer) {
    if (!input.flat || (input.width != 0 && input.width != layer.inputs) ||
        (input.outer.size() > 1 && input.outer.size() != layer.inputs))
      fail("its weights take ", layer.inputs, " values, which is not the last axis of its input");
    if (std::ssize(layers_) >= max_layers || layer.outputs > max_neurons)
      fail("the network is over the limits of its size");
    close(input);
    if (layers_.empty() && input.outer.is_increasing()) {
      for (Index i = 0; i < layer.inputs; ++i) {
        features_.offsets.push_back(0 - input.outer.shift[i] / input.outer.scale[i]);
        features_.scales.push_back(input.outer.scale[i]);
      }
    } else {
      if (layers_.empty()) features_ = Standardization::none(layer.inputs);
      fold_into_inputs(input.outer, layer);
    }
    const Index width = layer.outputs;
    layers_.push_back(std::move(layer));
    return {.stage = std::ssize(layers_), .width = width, .axes = input.axes};
  }

  /// The same values as the pre-activations of a layer. Adds an identity layer if need be.
  Signal as_sums(const Signal& signal) {
    if (signal.is_linear() && signal.stage > 0) return signal;
    const Index width = signal.width;
    if (width < 1 || width > 1024) fail("it must directly follow a dense layer");
    Layer identity{width, width, Activation::linear, std::vector<double>((width + 1) * width)};
    for (Index i = 0; i < width; ++i) identity.weights[i * width + i] = 1;
    return add(signal, std::move(identity));
  }

  [[nodiscard]] Index connections() const { return connections_of(layers_); }

  /// The network whose outputs are `output`. It classifies if it has `classes`, or ends in a
  /// softmax.
  NetworkParts finish(Signal output, Classes classes) && {
    if (layers_.empty()) fail("the graph has no dense layer");
    const bool plain = output.outer.near({});
    const bool classifies = classes.size() > 0 ||
                            (plain && output.activation == Activation::softmax && output.width > 1);
    if (is_gated(output.activation) ||
        (!output.is_linear() && !(classifies ? plain : output.outer.is_increasing())))
      output = as_sums(output);
    if (output.is_linear() && (classifies || !output.outer.is_increasing()))
      output.inner = std::exchange(output.outer, {});
    const bool two = output.form == Signal::Form::two_classes;
    if (two) output.form = Signal::Form::plain;
    close(output);
    if (two) split_in_two(layers_.back());

    const Layer& last = layers_.back();
    Schema schema{
        .classes = std::move(classes), .width = layers_.front().inputs, .missing = Missing::error};
    NetworkParts parts;
    if (classifies && schema.classes.size() == 0) schema.classes = numbered_classes(last.outputs);
    for (Index i = 0; !classifies && i < last.outputs; ++i) {
      schema.targets.push_back(concat('y', i));
      parts.targets.offsets.push_back(output.outer.shift[i]);
      parts.targets.scales.push_back(1 / output.outer.scale[i]);
    }
    if (last.activation == Activation::softmax) parts.loss = NetworkLoss::cross_entropy;
    schema.check();
    parts.preprocessor = Preprocessor{std::move(schema), std::move(features_)};
    parts.layers = std::move(layers_);
    return parts;
  }

  static Classes numbered_classes(Index count) {
    Classes classes;
    for (Label label = 0; label < count; ++label) {
      classes.names.push_back(concat(label));
      classes.labels.push_back(label);
    }
    return classes;
  }

 private:
  /// Gives the last layer the activation of a signal that follows it.
  void close(const Signal& signal) {
    if (signal.stage != std::ssize(layers_)) fail("the graph branches, and is no chain of layers");
    if (signal.form != Signal::Form::plain)
      fail("the Erf or Concat before it is not part of a GELU or of the outputs");
    if (layers_.empty()) return;
    Layer& last = layers_.back();
    last.activation = signal.activation;
    for (Index i = 0; i < last.connections(); ++i)
      last.weights[i] *= signal.inner.scale[i % last.outputs];
    for (Index i = 0; i < last.outputs; ++i)
      last.weights[last.inputs * last.outputs + i] += signal.inner.shift[i];
  }

  static void fold_into_inputs(const Affine& map, Layer& layer) {
    double* const biases = &layer.weights[layer.inputs * layer.outputs];
    for (Index input = 0; input < layer.inputs; ++input) {
      for (Index i = 0; i < layer.outputs; ++i) {
        double& weight = layer.weights[input * layer.outputs + i];
        biases[i] += map.shift[input] * weight;
        weight *= map.scale[input];
      }
    }
  }

  /// A sigmoid of z is the second output of a softmax of 0 and z.
  static void split_in_two(Layer& layer) {
    std::vector<double> weights;
    for (const double weight : layer.weights) weights.insert(weights.end(), {0, weight});
    layer = {layer.inputs, 2, Activation::softmax, std::move(weights)};
  }

  Standardization features_;
  std::vector<Layer> layers_;
};

}  // namespace lodemill::detail::onnx
