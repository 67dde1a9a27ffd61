#pragma once

#include <filesystem>
#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/data/detail/number.hpp"
#include "lodemill/io/detail/onnx_format.hpp"

namespace lodemill::detail::onnx {

/// A constant or an attribute, whose numbers of any type are held as doubles.
struct Tensor {
  std::vector<Index> dims = {};
  std::vector<double> values = {};
  std::vector<std::string> strings = {};
  ElementType type = ElementType::float32;
};

struct Node {
  std::string op;  ///< With its domain, unless that is a standard one.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Tensor> attributes;

  [[nodiscard]] double number(const std::string& name, double otherwise) const {
    const auto found = attributes.find(name);
    return found == attributes.end() || found->second.values.empty() ? otherwise
                                                                     : found->second.values.front();
  }
};

struct Graph {
  std::vector<Node> nodes;
  std::map<std::string, Tensor> initializers;
  /// The inputs that are not initializers, with their dimensions; 0 stands for any size.
  std::map<std::string, std::vector<Index>> inputs;
  std::vector<std::string> outputs;
  std::string schema;  ///< The `Schema` as JSON, if lodemill exported the model.
  Index values = 0;    ///< The number of elements in all tensors.
};

/// Reads a ModelProto. Throws a `protozero::exception` or an `Error` if it is damaged.
class GraphReader {
 public:
  /// External data is read only from within `folder`.
  explicit GraphReader(std::filesystem::path folder) : folder_{std::move(folder)} {}

  Graph read(std::string_view bytes) && {
    bool has_opset = false;
    for_each_field({bytes.data(), bytes.size()}, [&](Reader& model) {
      if (is_text(model, ModelField::graph)) return read_graph(model.get_view());
      has_opset = has_opset || is_text(model, ModelField::opset);
      if (!is_text(model, ModelField::metadata)) return model.skip();
      if (auto [key, value] = read_entry(model.get_view()); key == schema_key)
        graph_.schema = std::move(value);
    });
    if (!has_opset || graph_.outputs.empty()) fail("not an ONNX model, or one that was cut short");
    for (const auto& [name, tensor] : graph_.initializers) graph_.inputs.erase(name);
    return std::move(graph_);
  }

 private:
  using Reader = protozero::pbf_reader;
  using View = protozero::data_view;
  using Wire = protozero::pbf_wire_type;

  /// `visit` must read or skip each field.
  static void for_each_field(View bytes, const std::function<void(Reader&)>& visit) {
    for (Reader message{bytes}; message.next();) visit(message);
  }

  static bool is_text(const Reader& field, unsigned tag) {
    return field.tag() == tag && field.has_wire_type(Wire::length_delimited);
  }
  static bool is_integer(const Reader& field, unsigned tag) {
    return field.tag() == tag && field.has_wire_type(Wire::varint);
  }

  /// The last field of this `tag`.
  static View part_of(View bytes, unsigned tag) {
    View found{"", 0};
    for_each_field(bytes, [&](Reader& field) {
      is_text(field, tag) ? void(found = field.get_view()) : field.skip();
    });
    return found;
  }

  static std::pair<std::string, std::string> read_entry(View bytes) {
    return {part_of(bytes, EntryField::key).to_string(),
            part_of(bytes, EntryField::value).to_string()};
  }

  template <class T>
  static void append_raw(View bytes, std::vector<double>& values) {
    if (bytes.size() % sizeof(T) != 0) fail("a tensor was cut short");
    const std::size_t first = values.size();
    values.resize(first + bytes.size() / sizeof(T));
    for (std::size_t i = first; i < values.size(); ++i) {
      T value;
      std::memcpy(&value, bytes.data() + (i - first) * sizeof value, sizeof value);
      values[i] = static_cast<double>(value);
    }
  }

  /// Appends a repeated field of type `T`, packed or not.
  template <class T>
  static void append_numbers(Reader& field, std::vector<double>& values) {
    if (std::integral<T> && field.has_wire_type(Wire::length_delimited)) {
      for (const Index value : field.get_packed_int64())
        values.push_back(static_cast<double>(value));
    } else if (field.has_wire_type(Wire::length_delimited)) {
      append_raw<T>(field.get_view(), values);
    } else {
      values.push_back(field.has_wire_type(Wire::varint)    ? static_cast<double>(field.get_int64())
                       : field.has_wire_type(Wire::fixed32) ? field.get_float()
                                                            : field.get_double());
    }
  }

  void read_graph(View bytes) {
    for_each_field(bytes, [&](Reader& field) {
      if (is_text(field, GraphField::node))
        return graph_.nodes.push_back(read_node(field.get_view()));
      if (is_text(field, GraphField::input)) return read_input(field.get_view());
      if (is_text(field, GraphField::output))
        return graph_.outputs.push_back(part_of(field.get_view(), ValueField::name).to_string());
      if (!is_text(field, GraphField::initializer)) return field.skip();
      const View tensor = field.get_view();
      graph_.initializers[part_of(tensor, TensorField::name).to_string()] = read_tensor(tensor);
    });
  }

  void read_input(View bytes) {
    auto& dims = graph_.inputs[part_of(bytes, ValueField::name).to_string()] = {};
    const View shape =
        part_of(part_of(part_of(bytes, ValueField::type), ValueField::tensor), ValueField::shape);
    for_each_field(shape, [&](Reader& dim) {
      if (!is_text(dim, ValueField::dim)) return dim.skip();
      Index& size = dims.emplace_back(0);
      for_each_field(dim.get_view(), [&](Reader& field) {
        is_integer(field, ValueField::dim_value)
            ? void(size = std::max<Index>(0, field.get_int64()))
            : field.skip();
      });
    });
  }

  Node read_node(View bytes) {
    Node node{part_of(bytes, NodeField::op_type).to_string(), {}, {}, {}};
    const std::string domain = part_of(bytes, NodeField::domain).to_string();
    if (!domain.empty() && domain != "ai.onnx" && domain != ml_domain)
      node.op = concat(domain, '.', node.op);
    for_each_field(bytes, [&](Reader& field) {
      if (is_text(field, NodeField::input)) return node.inputs.push_back(field.get_string());
      if (is_text(field, NodeField::output)) return node.outputs.push_back(field.get_string());
      if (!is_text(field, NodeField::attribute)) return field.skip();
      const View attribute = field.get_view();
      node.attributes[part_of(attribute, AttributeField::name).to_string()] =
          read_attribute(attribute);
    });
    return node;
  }

  Tensor read_attribute(View bytes) {
    Tensor tensor;
    for_each_field(bytes, [&](Reader& field) {
      const unsigned tag = field.tag();
      if (is_text(field, AttributeField::t)) return void(tensor = read_tensor(field.get_view()));
      if (is_text(field, AttributeField::s) || is_text(field, AttributeField::strings))
        return tensor.strings.push_back(field.get_string());
      if (tag == AttributeField::f || tag == AttributeField::floats)
        append_numbers<float>(field, tensor.values);
      else if (tag == AttributeField::i || tag == AttributeField::ints)
        append_numbers<Index>(field, tensor.values);
      else
        return field.skip();
      tensor.dims = {std::ssize(tensor.values)};
    });
    return tensor;
  }

  Tensor read_tensor(View bytes) {
    Tensor tensor;
    std::vector<double> dims;
    std::map<std::string, std::string> external;
    std::optional<View> raw;
    for_each_field(bytes, [&](Reader& field) {
      if (is_integer(field, TensorField::type))
        return void(tensor.type = static_cast<ElementType>(field.get_enum()));
      if (is_text(field, TensorField::raw)) return void(raw = field.get_view());
      if (is_text(field, TensorField::strings)) return tensor.strings.push_back(field.get_string());
      if (is_text(field, TensorField::external))
        return void(external.insert(read_entry(field.get_view())));
      const unsigned tag = field.tag();
      if (tag == TensorField::floats) return append_numbers<float>(field, tensor.values);
      if (tag == TensorField::doubles) return append_numbers<double>(field, tensor.values);
      if (tag != TensorField::dims && tag != TensorField::int32s && tag != TensorField::int64s)
        return field.skip();
      append_numbers<Index>(field, tag == TensorField::dims ? dims : tensor.values);
    });
    double count = 1;
    for (const double dim : dims) {
      if (!(dim >= 0 && dim < 0x1p40 && (count *= dim) < 0x1p40))
        fail("a tensor has a size that is not possible");
      tensor.dims.push_back(static_cast<Index>(dim));
    }
    const Index size = static_cast<Index>(count) * element_bytes(tensor.type);
    const std::string stored = external.empty() ? "" : read_external(external, size);
    if (raw || !external.empty()) decode(external.empty() ? *raw : View{stored}, tensor);
    if (static_cast<double>((tensor.type == ElementType::string ? tensor.strings.size()
                                                                : tensor.values.size())) != count)
      fail("a tensor's values do not fit its shape");
    graph_.values += static_cast<Index>(count);
    return tensor;
  }

  static Index element_bytes(ElementType type) {
    using enum ElementType;
    if (type == float32 || type == int32) return 4;
    if (type == float64 || type == int64) return 8;
    if (type != boolean && type != string)
      fail("a tensor has the element type ", static_cast<int>(type),
           "; export the model in float32 or float64");
    return 1;
  }

  static void decode(View raw, Tensor& tensor) {
    using enum ElementType;
    const ElementType type = tensor.type;
    (type == float32   ? append_raw<float>
     : type == float64 ? append_raw<double>
     : type == int64   ? append_raw<Index>
     : type == int32   ? append_raw<std::int32_t>
                       : append_raw<std::uint8_t>)(raw, tensor.values);
  }

  /// Links are followed first, so that none leads out of the folder.
  std::string read_external(std::map<std::string, std::string>& entries, Index size) {
    namespace fs = std::filesystem;
    const std::string& location = entries["location"];
    std::error_code error;
    const fs::path folder = fs::canonical(folder_, error);
    const fs::path path = fs::weakly_canonical(folder / location, error);
    if (folder.empty() || fs::path{location}.is_absolute() ||
        location.find('\0') != std::string::npos ||
        std::ranges::mismatch(folder, path).in1 != folder.end())
      fail("its external data ", quote(location), " is outside the model's folder");
    if (!fs::is_regular_file(path, error))
      fail("its external data ", quote(location), " is not beside it");
    const double offset =
        entries["offset"].empty() ? 0 : parse_number(entries["offset"]).value_or(-1);
    Index& used = bytes_used_[path];
    if (const auto length = static_cast<double>(fs::file_size(path, error));
        !(offset >= 0 && offset + static_cast<double>(size) <= length) ||
        static_cast<double>(used += size) > 4 * length)
      fail("its external data ", quote(location), " was cut short");
    std::string bytes(size, '\0');
    Descriptor::open(path, O_RDONLY, path.string()).read_at(static_cast<Index>(offset), bytes);
    return bytes;
  }

  std::filesystem::path folder_;
  std::map<std::filesystem::path, Index> bytes_used_;
  Graph graph_;
};

}  // namespace lodemill::detail::onnx
