#pragma once

#include "lodemill/io/detail/onnx_format.hpp"

namespace lodemill::detail::onnx {

/// The name of a tensor in a graph.
using Name = std::string;

/// An encoded TensorProto.
inline std::string tensor_of(std::span<const double> values, std::span<const Index> dims,
                             ElementType type, const Name& name = "") {
  std::string raw;
  const auto append_as = [&]<class T>(T /*type*/) {
    raw.resize(values.size() * sizeof(T));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto value = static_cast<T>(values[i]);
      std::memcpy(&raw[i * sizeof value], &value, sizeof value);
    }
  };
  type == ElementType::float64   ? append_as(0.0)
  : type == ElementType::float32 ? append_as(0.0F)
  : type == ElementType::int64   ? append_as(Index{})
                                 : append_as(char{});
  std::string bytes;
  protozero::pbf_writer tensor{bytes};
  for (const Index dim : dims) tensor.add_int64(TensorField::dims, dim);
  tensor.add_enum(TensorField::type, static_cast<int>(type));
  tensor.add_string(TensorField::name, name);
  if (raw.size() >= 1U << 31U) fail("the model is over ONNX's limit of 2 GB");
  tensor.add_bytes(TensorField::raw, raw);
  return bytes;
}

/// An encoded AttributeProto.
struct Attribute {
  Attribute(const char* name, Index value) { start(name, 2).add_int64(AttributeField::i, value); }
  Attribute(const char* name, const std::vector<Index>& values) {
    auto writer = start(name, 7);
    for (const Index value : values) writer.add_int64(AttributeField::ints, value);
  }
  Attribute(const char* name, const std::vector<const char*>& words) {
    auto writer = start(name, 8);
    for (const char* word : words) writer.add_string(AttributeField::strings, word);
  }
  Attribute(const char* name, const std::vector<double>& values) {
    start(name, 4).add_message(
        AttributeField::t, tensor_of(values, std::array{std::ssize(values)}, ElementType::float64));
  }

  std::string bytes;

 private:
  protozero::pbf_writer start(const char* name, int type) {
    protozero::pbf_writer writer{bytes};
    writer.add_string(AttributeField::name, name);
    writer.add_enum(AttributeField::type, type);
    return writer;
  }
};

/// Builds a graph for opset 17 and ai.onnx.ml 3, whose inputs and outputs have the batch as their
/// first dimension.
class GraphWriter {
 public:
  void input(const Name& name, ElementType type, Index width) {
    declare(GraphField::input, name, type, width);
  }

  /// Declares `value` as an output. Without a `width`, it has one value a row.
  void output(const Name& name, const Name& value, ElementType type, std::optional<Index> width) {
    add_node("Identity", {value}, name, {});
    declare(GraphField::output, name, type, width);
  }

  Name constant(std::span<const double> values, const std::vector<Index>& dims,
                ElementType type = ElementType::float64) {
    Name name = concat("constant_", count_++);
    writer().add_message(GraphField::initializer, tensor_of(values, dims, type, name));
    return name;
  }
  Name vector(const std::vector<double>& values, ElementType type = ElementType::float64) {
    return constant(values, {std::ssize(values)}, type);
  }
  Name scalar(double value, ElementType type = ElementType::float64) {
    return constant({&value, 1}, {}, type);
  }

  /// A constant vector of 64-bit integers, which a double may not hold exactly.
  Name integers(std::span<const Index> values) {
    Name name = concat("constant_", count_++);
    std::string tensor;
    protozero::pbf_writer own{tensor};
    own.add_int64(TensorField::dims, std::ssize(values));
    own.add_enum(TensorField::type, static_cast<int>(ElementType::int64));
    own.add_string(TensorField::name, name);
    own.add_packed_int64(TensorField::int64s, values.begin(), values.end());
    writer().add_message(GraphField::initializer, tensor);
    return name;
  }

  /// Adds a node, and returns its output.
  Name operator()(std::string_view op, const std::vector<Name>& inputs,
                  const std::vector<Attribute>& attributes = {}) {
    Name name = concat(op, '_', count_++);
    add_node(op, inputs, name, attributes);
    return name;
  }

  Name cast(const Name& value, ElementType type) {
    return (*this)("Cast", {value}, {{"to", static_cast<Index>(type)}});
  }

  /// The bytes of the file.
  std::string model(std::string_view kind, const std::string& schema) && {
    writer().add_string(GraphField::name, std::string{kind});
    if (graph_.size() + schema.size() >= (1U << 31U) - 1024)
      fail("the model is over ONNX's limit of 2 GB");
    std::string bytes;
    protozero::pbf_writer file{bytes};
    file.add_int64(ModelField::ir_version, 8);
    file.add_string(ModelField::producer, "lodemill");
    file.add_message(ModelField::graph, graph_);
    for (const auto& [domain, version] :
         {std::pair<std::string_view, int>{"", 17}, {ml_domain, 3}}) {
      protozero::pbf_writer opset{file, ModelField::opset};
      opset.add_string(OpsetField::domain, std::string{domain});
      opset.add_int64(OpsetField::version, version);
    }
    {
      protozero::pbf_writer entry{file, ModelField::metadata};
      entry.add_string(EntryField::key, std::string{schema_key});
      entry.add_string(EntryField::value, schema);
    }
    return bytes;
  }

 private:
  protozero::pbf_writer writer() { return protozero::pbf_writer{graph_}; }

  void add_node(std::string_view op, const std::vector<Name>& inputs, const Name& output,
                const std::vector<Attribute>& attributes) {
    auto graph = writer();
    protozero::pbf_writer node{graph, GraphField::node};
    for (const Name& name : inputs) node.add_string(NodeField::input, name);
    node.add_string(NodeField::output, output);
    node.add_string(NodeField::op_type, std::string{op});
    for (const Attribute& attribute : attributes)
      node.add_message(NodeField::attribute, attribute.bytes);
    if (op.starts_with("TreeEnsemble")) node.add_string(NodeField::domain, std::string{ml_domain});
  }

  void declare(unsigned field, const Name& name, ElementType element, std::optional<Index> width) {
    auto graph = writer();
    protozero::pbf_writer value{graph, field};
    value.add_string(ValueField::name, name);
    protozero::pbf_writer type{value, ValueField::type};
    protozero::pbf_writer tensor{type, ValueField::tensor};
    tensor.add_enum(ValueField::element, static_cast<int>(element));
    protozero::pbf_writer shape{tensor, ValueField::shape};
    protozero::pbf_writer{shape, ValueField::dim}.add_string(ValueField::dim_name, "rows");
    if (width)
      protozero::pbf_writer{shape, ValueField::dim}.add_int64(ValueField::dim_value, *width);
  }

  std::string graph_;
  Index count_ = 0;
};

}  // namespace lodemill::detail::onnx
