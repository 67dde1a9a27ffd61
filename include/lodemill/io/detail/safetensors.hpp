#pragma once

#include "lodemill/io/detail/model_json.hpp"

namespace lodemill::detail {

// A safetensors file is the size of its header in 8 bytes, the header in JSON, and the tensors back
// to back, all little-endian. The header gives each tensor's type, shape and place.
static_assert(std::endian::native == std::endian::little);

inline constexpr std::array tensor_types = {"", "F64", "I64", "F32"};

/// Replaces each array in `json` by `{"tensor": name}`, where the name is its path, and lists them.
// NOLINTNEXTLINE(misc-no-recursion): a model is a few levels deep.
inline void take_tensors(Json& json, const std::string& path,
                         std::vector<std::pair<std::string, Json>>& tensors) {
  if (json.is_binary())
    tensors.emplace_back(path, std::exchange(json, {{"tensor", path}}));
  else if (json.is_structured()) {
    for (const auto& part : json.items())
      take_tensors(part.value(), concat(path, path.empty() ? "" : ".", part.key()), tensors);
  }
}

/// Writes a model's arrays as tensors, and the rest of it as metadata.
inline void write_safetensors(Json& model, std::string_view kind, int version,
                              const WriteBytes& write) {
  std::vector<std::pair<std::string, Json>> tensors;
  take_tensors(model, "", tensors);
  // Floats come last, so that every tensor is aligned.
  std::ranges::stable_sort(
      tensors, {}, [](const auto& tensor) { return StoredArray::of(tensor.second).single; });
  Json header = {{"__metadata__",
                  {{"format", "lodemill"},
                   {"version", concat(version)},
                   {"kind", kind},
                   {"model", model.dump()}}}};
  Index place = 0;
  for (const auto& [name, json] : tensors) {
    const auto array = StoredArray::of(json);
    const Index end = place + array.size() * (array.single ? 4 : 8);
    header[name] = {
        {"dtype", array.single ? "F32" : tensor_types.at(static_cast<std::size_t>(array.type))},
        {"shape", array.columns > 0 ? Json{array.size() / array.columns, array.columns}
                                    : Json::array({array.size()})},
        {"data_offsets", {std::exchange(place, end), end}}};
  }
  std::string text = header.dump();
  text.resize(ceil_div(std::ssize(text), 8) * 8, ' ');
  write(std::string_view{std::bit_cast<std::array<char, 8>>(std::uint64_t{text.size()}).data(), 8});
  write(text);
  std::vector<float> floats;
  for (const auto& [name, json] : tensors) {
    const auto array = StoredArray::of(json);
    if (!array.single) write(array.bytes);
    for (Index first = 0; array.single && first < array.size(); first += std::ssize(floats)) {
      floats.resize(std::min<Index>(1 << 16, array.size() - first));
      for (Index i = 0; i < std::ssize(floats); ++i)
        floats[i] = static_cast<float>(array.at<double>(first + i));
      write({reinterpret_cast<const char*>(floats.data()), 4 * floats.size()});
    }
  }
}

/// Tells safetensors from JSON: the top byte of the header's size is zero, which text never has.
inline bool is_safetensors(std::string_view bytes) {
  return bytes.size() > 8 && bytes[7] == '\0' && bytes[8] == '{';
}

/// The file's content in the layout of a JSON model file, with arrays that view `bytes`.
inline Json read_safetensors(std::string_view bytes) {
  std::uint64_t size = 0;
  std::memcpy(&size, bytes.data(), sizeof size);
  if (size > bytes.size() - 8) fail("not a model file, or one that was cut short");
  Json header = ModelJsonParser{bytes.substr(8, size)}.parse();
  bytes.remove_prefix(8 + size);
  if (!header.is_object() || !header.contains("__metadata__")) return {};
  Json json = std::move(header["__metadata__"]);
  header.erase("__metadata__");
  if (!json.contains("format") || json["format"] != "lodemill") return {};
  std::map<std::string, StoredArray> arrays;
  for (const auto& entry : header.items()) {
    const auto places = read_integers<std::size_t>(entry.value().at("data_offsets"));
    const auto type =
        std::ranges::find(tensor_types, entry.value().at("dtype").get<std::string>()) -
        tensor_types.begin();
    if (type == 0 || type == std::ssize(tensor_types))
      fail("the tensor ", quote(entry.key()), " must be of type F32, F64 or I64");
    if (places.size() != 2 || places[0] > places[1] || places[1] > bytes.size())
      fail("the file was cut short in the tensor ", quote(entry.key()));
    arrays[entry.key()] = {.type = static_cast<StoredArray::Type>(type),
                           .bytes = bytes.substr(places[0], places[1] - places[0])};
  }
  json["version"] =
      Json::parse(json.at("version").get<std::string>().substr(0, 20), nullptr, false);
  // The arrays that stay in the model's text view this string.
  json["text"] = std::move(json.at("model"));
  json["model"] =
      ModelJsonParser{json["text"].get_ref<const std::string&>()}.parse(std::move(arrays));
  return json;
}

}  // namespace lodemill::detail
