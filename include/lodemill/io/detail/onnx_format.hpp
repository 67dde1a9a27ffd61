#pragma once

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail::onnx {

// The numbers that onnx.proto gives the fields of its messages, as far as they are used here.

struct ModelField {
  enum : unsigned { ir_version = 1, producer = 2, graph = 7, opset = 8, metadata = 14 };
};
struct OpsetField {
  enum : unsigned { domain = 1, version = 2 };
};
struct EntryField {
  enum : unsigned { key = 1, value = 2 };
};
struct GraphField {
  enum : unsigned { node = 1, name = 2, initializer = 5, input = 11, output = 12 };
};
struct NodeField {
  enum : unsigned { input = 1, output = 2, op_type = 4, attribute = 5, domain = 7 };
};
struct AttributeField {
  enum : unsigned {
    name = 1,
    f = 2,
    i = 3,
    s = 4,
    t = 5,
    floats = 7,
    ints = 8,
    strings = 9,
    type = 20
  };
};
struct TensorField {
  enum : unsigned {
    dims = 1,
    type = 2,
    floats = 4,
    int32s = 5,
    strings = 6,
    int64s = 7,
    name = 8,
    raw = 9,
    doubles = 10,
    external = 13
  };
};
/// Those of ValueInfoProto, and of the messages on the way to its dimensions.
struct ValueField {
  enum : unsigned {
    name = 1,
    type = 2,
    tensor = 1,
    element = 1,
    shape = 2,
    dim = 1,
    dim_value = 1,
    dim_name = 2
  };
};

enum class ElementType { float32 = 1, int32 = 6, int64 = 7, string = 8, boolean = 9, float64 = 11 };

inline constexpr std::string_view ml_domain = "ai.onnx.ml";
/// The key of the metadata that has the model's `Schema` as JSON.
inline constexpr std::string_view schema_key = "lodemill.schema";

}  // namespace lodemill::detail::onnx
