#pragma once

#include <set>
#include "lodemill/onnx/detail/layer_chain.hpp"

namespace lodemill::detail::onnx {

/// Turns a graph into a network, node by node. Each tensor is a constant or a `Signal`.
class Importer {
 public:
  explicit Importer(Graph graph)
      : graph_{std::move(graph)}, budget_{64 * graph_.values + (1 << 22)} {
    for (auto& [name, tensor] : graph_.initializers)
      constants_[name] = std::make_shared<Tensor>(std::move(tensor));
  }

  NetworkParts run() && {
    require_known_operators();
    add_input();
    for (Node& node : graph_.nodes) {
      try {
        if (node.outputs.empty()) fail("it has no output");
        operators().at(node.op)(*this, node);
        if (budget_ < chain_.connections())
          fail("the graph takes far more memory than its weights");
      } catch (const Error& error) {
        fail("cannot import its ", node.op, " node: ", error.what());
      }
    }
    const Signal last = output();
    if (classifies_ && classes_.size() == 0) classes_ = LayerChain::numbered_classes(last.width);
    NetworkParts parts = std::move(chain_).finish(last, std::move(classes_));
    parts.precision = doubles_ ? Precision::float64 : Precision::float32;
    return parts;
  }

 private:
  using Operator = std::function<void(Importer&, Node&)>;

  static const std::map<std::string, Operator>& operators() {
    static const std::map<std::string, Operator> table = [] {
      std::map<std::string, Operator> known = {
          {"Constant", &Importer::constant},   {"Cast", &Importer::cast},
          {"Transpose", &Importer::transpose}, {"Gemm", &Importer::dense},
          {"MatMul", &Importer::dense},        {"BatchNormalization", &Importer::normalise},
          {"Scaler", &Importer::scale},        {"Concat", &Importer::join_classes},
          {"ArgMax", &Importer::pick_class},   {"ArrayFeatureExtractor", &Importer::name_classes},
          {"Gather", &Importer::name_classes}};
      for (const char* op : {"Identity", "Dropout", "ZipMap"}) known[op] = &Importer::copy;
      for (const char* op : {"Reshape", "Flatten", "Squeeze", "Unsqueeze"})
        known[op] = &Importer::reshape;
      for (const char* op : {"Add", "Sub", "Mul", "Div"}) known[op] = &Importer::arithmetic;
      for (const char* op : {"Neg", "Sqrt", "Reciprocal"}) known[op] = &Importer::unary;
      for (const char* op : {"Relu", "Tanh", "Sigmoid", "Softmax", "Gelu", "Swish", "Erf", "Erfc"})
        known[op] = &Importer::activate;
      return known;
    }();
    return table;
  }

  void require_known_operators() const {
    std::set<std::string> unknown;
    for (const Node& node : graph_.nodes) {
      if (!operators().contains(node.op)) unknown.insert(node.op);
    }
    std::string list;
    for (const std::string& op : unknown) list += concat(list.empty() ? "" : ", ", printable(op));
    if (!unknown.empty())
      fail("cannot import the operator ", shorten(list, 200),
           "; only chains of dense layers are, with ReLU, tanh, sigmoid, GELU, SiLU or softmax, "
           "and constant shifts, scales and batch normalisation");
  }

  void add_input() {
    if (graph_.inputs.size() != 1)
      fail("the graph has ", graph_.inputs.size(), " inputs, and a network has one");
    const auto& [name, dims] = *graph_.inputs.begin();
    double width = dims.empty() ? 0 : 1;
    for (const Index dim : std::span{dims}.subspan(dims.size() > 1 ? 1 : 0))
      width *= static_cast<double>(dim);
    if (!(width <= max_width)) fail("the input has over ", max_width, " features");
    signals_[name] = {.width = static_cast<Index>(width),
                      .flat = dims.size() < 3 || static_cast<double>(dims.back()) == width,
                      .axes = dims.empty() ? 2 : std::ssize(dims)};
  }

  /// The one output that is not labels, or else the values whose ArgMax the labels are.
  Signal output() {
    const Signal* found = nullptr;
    for (const std::string& name : graph_.outputs) {
      if (!signals_.contains(name))
        fail("the output ", quote(name), " does not depend on the input");
      const Signal& own = signals_[name];
      if (found != nullptr && !found->labels && !own.labels)
        fail("the graph has several outputs, and a network has one");
      if (found == nullptr || found->labels) found = &own;
    }
    return *found;
  }

  [[nodiscard]] bool is_constant(const Node& node, std::size_t i) const {
    return i < node.inputs.size() && constants_.contains(node.inputs[i]);
  }

  [[nodiscard]] const Tensor& constant_at(const Node& node, std::size_t i) const {
    if (!is_constant(node, i)) fail("its input ", i + 1, " must be a constant");
    return *constants_.at(node.inputs[i]);
  }

  [[nodiscard]] Signal signal_at(const Node& node, std::size_t i,
                                 bool may_be_labels = false) const {
    if (i >= node.inputs.size() || !signals_.contains(node.inputs[i]) ||
        (signals_.at(node.inputs[i]).labels && !may_be_labels))
      fail("its input ", i + 1, " must be the values of a layer");
    return signals_.at(node.inputs[i]);
  }

  static PerColumn per_column(const Tensor& tensor) {
    if (tensor.values.empty() ||
        (!tensor.dims.empty() && tensor.dims.back() != std::ssize(tensor.values)))
      fail("its constant must have one number, or one for each column");
    return {tensor.values};
  }

  void set(const Node& node, Signal signal) {
    const Index size = std::max(signal.outer.size(), signal.inner.size());
    if (signal.width == 0 && size > 1) signal.width = size;
    if (size > 1 && (size != signal.width || !signal.flat))
      fail("its constant has ", size, " numbers, which is not the last axis of its input");
    budget_ -= 4 * size;
    signals_[node.outputs.front()] = std::move(signal);
  }

  void set(const Node& node, Tensor tensor) {
    budget_ -= std::ssize(tensor.values) + std::ssize(tensor.dims);
    constants_[node.outputs.front()] = std::make_shared<Tensor>(std::move(tensor));
  }

  void constant(Node& node) {
    if (node.attributes.size() != 1) fail("it needs one value");
    set(node, std::move(node.attributes.begin()->second));
  }

  void copy(const Node& node) {
    if (node.op == "Dropout" && is_constant(node, 2) && per_column(constant_at(node, 2))[0] != 0)
      fail("the model was exported in training mode");
    if (!is_constant(node, 0)) return set(node, signal_at(node, 0, true));
    constants_[node.outputs.front()] = constants_[node.inputs.front()];
  }

  void cast(const Node& node) {
    const double type = node.number("to", 0);
    const bool real = type == static_cast<int>(ElementType::float32) ||
                      type == static_cast<int>(ElementType::float64);
    if (!real && (is_constant(node, 0) ? constant_at(node, 0).type != ElementType::int64 &&
                                             constant_at(node, 0).type != ElementType::int32
                                       : !signal_at(node, 0, true).labels))
      fail("it rounds to the element type ", type);
    copy(node);
  }

  void transpose(const Node& node) {
    const Tensor& matrix = constant_at(node, 0);
    if (matrix.dims.size() != 2 || node.number("perm", 1) != 1) fail("it must transpose a matrix");
    Tensor result{{matrix.dims[1], matrix.dims[0]}, matrix.values, {}, matrix.type};
    for (Index i = 0; i < std::ssize(matrix.values); ++i)
      result.values[i % matrix.dims[1] * matrix.dims[0] + i / matrix.dims[1]] = matrix.values[i];
    set(node, std::move(result));
  }

  /// Accepts only changes of shape that keep each row's values together, in the last axis.
  void reshape(const Node& node) {
    const std::vector<double> shape =
        node.op == "Reshape" ? constant_at(node, 1).values : std::vector<double>{};
    if (is_constant(node, 0)) {
      const PerColumn own = per_column(constant_at(node, 0));
      if (own.size() > 1 && (shape.empty() || (shape.back() != -1 &&
                                               shape.back() != static_cast<double>(own.size()))))
        fail("it must leave its constant a row");
      return copy(node);
    }
    Signal signal = signal_at(node, 0, true);
    if (signal.width == 0 && shape.size() == 2 && shape[1] > 0 && shape[1] <= max_width)
      signal.width = static_cast<Index>(shape[1]);
    const bool keeps = node.op == "Flatten" ? node.number("axis", 1) == 1
                       : node.op == "Reshape"
                           ? shape.size() == 1 ||
                                 (shape.size() == 2 &&
                                  (shape[1] == -1 || shape[1] == static_cast<double>(signal.width)))
                           : signal.flat && (node.op == "Squeeze" || signal.width == 1);
    if (!keeps && !signal.labels) fail("it must keep each row's values in one axis");
    signal.flat = true;
    signal.axes = node.op == "Reshape" ? std::ssize(shape) : node.op == "Flatten" ? 2 : 0;
    set(node, std::move(signal));
  }

  void unary(const Node& node) {
    if (node.op == "Neg" && !is_constant(node, 0)) {
      Signal signal = signal_at(node, 0);
      signal.outer = signal.outer.times(all(-1));
      return set(node, std::move(signal));
    }
    Tensor tensor = constant_at(node, 0);
    for (double& value : tensor.values)
      value = node.op == "Neg" ? -value : node.op == "Sqrt" ? std::sqrt(value) : 1 / value;
    set(node, std::move(tensor));
  }

  void arithmetic(const Node& node) {
    const char op = node.op.front();
    const bool first = is_constant(node, 0);
    if (!first && !is_constant(node, 1)) return combine_signals(node);
    const PerColumn other = per_column(constant_at(node, first ? 0 : 1));
    if (first && is_constant(node, 1)) {
      const PerColumn b = per_column(constant_at(node, 1));
      PerColumn result = op == 'A'   ? other + b
                         : op == 'S' ? other - b
                         : op == 'M' ? other * b
                                     : other / b;
      return set(node, Tensor{{result.size()}, std::move(result.values)});
    }
    if (first && op == 'D') fail("it divides by the values of a layer");
    Signal signal = signal_at(node, first ? 1 : 0);
    Affine& map = signal.outer;
    map = op == 'A'   ? map.plus(other)
          : op == 'M' ? map.times(other)
          : op == 'D' ? map.times(all(1) / other)
          : first     ? map.times(all(-1)).plus(other)
                      : map.plus(all(-1) * other);
    set(node, std::move(signal));
  }

  void combine_signals(const Node& node) {
    const Signal a = signal_at(node, 0);
    const Signal b = signal_at(node, 1);
    const auto product = node.op != "Mul" ? std::nullopt
                         : a.is_linear()  ? gated_product(a, b)
                                          : gated_product(b, a);
    if (!product) fail("it joins two branches, as a skip connection or an approximate GELU does");
    set(node, *product);
  }

  void normalise(const Node& node) {
    if (node.number("training_mode", 0) != 0) fail("the model was exported in training mode");
    Signal signal = signal_at(node, 0);
    const auto input = [&](std::size_t i) { return per_column(constant_at(node, i)); };
    const PerColumn deviations = input(4).with(all(node.number("epsilon", 1e-5)),
                                               [](double a, double b) { return std::sqrt(a + b); });
    signal.outer =
        signal.outer.plus(all(-1) * input(3)).times(input(1) / deviations).plus(input(2));
    set(node, std::move(signal));
  }

  void scale(Node& node) {
    Signal signal = signal_at(node, 0);
    signal.outer = signal.outer.plus(all(-1) * per_column(node.attributes["offset"]))
                       .times(per_column(node.attributes["scale"]));
    set(node, std::move(signal));
  }

  void dense(const Node& node) {
    const Signal input = signal_at(node, 0);
    const Tensor& matrix = constant_at(node, 1);
    if (matrix.dims.size() != 2 || matrix.values.empty() || node.number("transA", 0) != 0)
      fail("it must multiply the rows by a matrix");
    const bool transposed = node.number("transB", 0) != 0;
    Layer layer{matrix.dims[transposed ? 1 : 0], matrix.dims[transposed ? 0 : 1]};
    const bool biased = node.inputs.size() > 2 && !node.inputs[2].empty();
    const PerColumn biases =
        biased ? per_column(constant_at(node, 2)) * all(node.number("beta", 1)) : all(0);
    if (biases.size() > 1 && biases.size() != layer.outputs)
      fail("its biases do not fit its weights");
    const double factor = node.number("alpha", 1);
    layer.weights.reserve(layer.connections());
    for (Index i = 0; i < layer.inputs; ++i) {
      for (Index k = 0; k < layer.outputs; ++k)
        layer.weights.push_back(
            factor * matrix.values[transposed ? k * layer.inputs + i : i * layer.outputs + k]);
    }
    for (Index k = 0; k < layer.outputs; ++k) layer.weights.push_back(biases[k]);
    doubles_ = doubles_ || matrix.type == ElementType::float64;
    set(node, chain_.add(input, std::move(layer)));
  }

  void activate(Node& node) {
    static const std::map<std::string, Activation> kinds = {
        {"Relu", Activation::relu},       {"Tanh", Activation::tanh},
        {"Sigmoid", Activation::sigmoid}, {"Softmax", Activation::softmax},
        {"Gelu", Activation::gelu},       {"Swish", Activation::silu}};
    if (const auto& way = node.attributes["approximate"].strings;
        !way.empty() && way.front() != "none")
      fail("it is the approximation by tanh");
    if (!signal_at(node, 0).is_last(node.number("axis", -1)) || node.number("alpha", 1) != 1)
      fail("its axis or its alpha is not the usual one");
    Signal signal = chain_.as_sums(signal_at(node, 0));
    signal.inner =
        std::exchange(signal.outer, node.op == "Erfc" ? Affine{all(-1), all(1)} : Affine{});
    if (kinds.contains(node.op))
      signal.activation = kinds.at(node.op);
    else
      signal.form = Signal::Form::erf;
    set(node, std::move(signal));
  }

  /// Accepts only the Concat of 1 - p and p, by which scikit-learn exports two classes.
  void join_classes(const Node& node) {
    const Signal rest = signal_at(node, 0);
    Signal own = signal_at(node, 1);
    const auto is_sigmoid = [&](const Signal& signal, const Affine& outer) {
      return signal.width == 1 && signal.stage == own.stage &&
             signal.activation == Activation::sigmoid && signal.inner.near(own.inner) &&
             signal.outer.near(outer);
    };
    if (node.inputs.size() != 2 || !is_sigmoid(own, {}) || !is_sigmoid(rest, {all(-1), all(1)}))
      fail("it joins two branches");
    own.form = Signal::Form::two_classes;
    own.width = 2;
    classifies_ = true;
    set(node, std::move(own));
  }

  void pick_class(const Node& node) {
    Signal signal = signal_at(node, 0);
    if (!signal.is_last(node.number("axis", 0))) fail("it must compare the values of a row");
    classifies_ = signal.labels = true;
    set(node, std::move(signal));
  }

  void name_classes(const Node& node) {
    if (!is_constant(node, 0) || !signal_at(node, 1, true).labels)
      fail("it must look up the class of an ArgMax");
    const Tensor& list = constant_at(node, 0);
    std::vector<std::string> names = list.strings;
    for (const double value : list.values)
      names.push_back(std::abs(value) < 0x1p62 && std::trunc(value) == value
                          ? concat(static_cast<Label>(value))
                          : concat(value));
    classes_ = Classes::named(names);
    if (classes_.names != names) {
      classes_ = LayerChain::numbered_classes(std::ssize(names));
      classes_.names = std::move(names);
    }
    budget_ -= 8 * classes_.size();
    set(node, signal_at(node, 1, true));
  }

  Graph graph_;
  // How many more numbers may be allocated, so that a small file cannot fill the memory.
  Index budget_;
  std::map<std::string, std::shared_ptr<const Tensor>> constants_;
  std::map<std::string, Signal> signals_;
  LayerChain chain_;
  Classes classes_;
  bool classifies_ = false;
  bool doubles_ = false;
};

}  // namespace lodemill::detail::onnx
