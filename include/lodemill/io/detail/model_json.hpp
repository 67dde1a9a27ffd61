#pragma once

#include "lodemill/core/detail/stored_array.hpp"

namespace lodemill::detail {

using WriteBytes = std::function<void(std::string_view)>;

/// Writes JSON whose arrays are `StoredArray`s, in pieces of bounded size.
class JsonWriter {
 public:
  explicit JsonWriter(const WriteBytes& write) : write_{write} {}

  void finish(const Json& json, std::string_view ending) && {
    add(json);
    write_(text_ += ending);
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): a model is a few levels deep.
  void add(const Json& json) {
    if (json.is_binary()) return add(StoredArray::of(json));
    if (!json.is_structured()) return append(text_, json.dump());
    text_ += json.is_object() ? '{' : '[';
    for (auto each = json.begin(); each != json.end(); ++each) {
      if (each != json.begin()) text_ += ',';
      if (json.is_object()) text_ += concat('"', each.key(), "\":");
      add(*each);
    }
    text_ += json.is_object() ? '}' : ']';
  }

  void add(const StoredArray& array) {
    if (array.type == StoredArray::Type::text) {
      write_(std::exchange(text_, {}));
      return write_(array.bytes);
    }
    text_ += '[';
    for (Index i = 0; i < array.size(); ++i) {
      if (i > 0) text_ += ',';
      if (array.type == StoredArray::Type::i64)
        append(text_, array.at<Index>(i));
      else
        array.single ? append_real(text_, static_cast<float>(array.at<double>(i)))
                     : append_real(text_, array.at<double>(i));
      if (text_.size() < 1U << 18U) continue;
      write_(text_);
      text_.clear();
    }
    text_ += ']';
  }

  const WriteBytes& write_;
  std::string text_;
};

/// Replaces each object `{"tensor": name}` in `json` by the array of that name.
// NOLINTNEXTLINE(misc-no-recursion): the depth was checked before parsing.
inline void link_arrays(Json& json, const std::map<std::string, StoredArray>& arrays) {
  if (json.is_object() && json.contains("tensor") && json["tensor"].is_string()) {
    if (const auto found = arrays.find(json["tensor"]); found != arrays.end())
      json = found->second.json(false);
  } else if (json.is_structured()) {
    for (Json& part : json) link_arrays(part, arrays);
  }
}

/// Parses a model's JSON, but leaves its arrays of numbers and its list of `nodes` in the text, as
/// `StoredArray`s. The result `is_discarded()` if the text is not JSON.
class ModelJsonParser {
 public:
  explicit ModelJsonParser(std::string_view text) : text_{text} {}

  /// `arrays` are those that the text may refer to.
  Json parse(std::map<std::string, StoredArray> arrays = {}) && {
    std::string outline;
    std::size_t copied = 0;
    for (std::size_t place = 0; place < text_.size();) {
      const std::size_t end = text_[place] == '[' ? end_of_stored_array(place) : 0;
      if (end == 0) {
        place = step(place);
        continue;
      }
      const std::string name = concat('#', arrays.size());
      arrays[name].bytes = text_.substr(place, end - place);
      outline += concat(text_.substr(copied, place - copied), R"({"tensor":")", name, "\"}");
      copied = place = end;
    }
    outline += text_.substr(copied);
    require_room_for_json(
        std::ranges::count_if(outline, [](char c) { return c == ',' || c == ':' || c == '['; }));
    Json json = Json::parse(outline, nullptr, false);
    link_arrays(json, arrays);
    return json;
  }

 private:
  /// Steps over one character or one string. Copying and printing JSON recurse, so its depth is
  /// bounded.
  std::size_t step(std::size_t place) {
    const char letter = text_[place++];
    depth_ += Index{letter == '[' || letter == '{'} - Index{letter == ']' || letter == '}'};
    if (depth_ > 32) fail("nested too deeply to be a model file");
    if (letter != '"') return place;
    const std::size_t start = place;
    while (place < text_.size() && text_[place] != '"') place += text_[place] == '\\' ? 2 : 1;
    last_string_ = text_.substr(start, place - start);
    return place + 1;
  }

  /// The place after the array that opens at `place`, or 0 if it is to be parsed.
  std::size_t end_of_stored_array(std::size_t place) {
    const std::size_t first = text_.find_first_not_of(" \t\r\n", place + 1);
    if (first == std::string_view::npos) return 0;
    if (text_[first] == '-' || (text_[first] >= '0' && text_[first] <= '9')) {
      const std::size_t last = text_.find(']', first);
      if (last == std::string_view::npos) fail("not a model file, or one that was cut short");
      return last + 1;
    }
    if (text_[first] != '{' || last_string_ != "nodes") return 0;
    const Index outer = depth_;
    do {
      place = step(place);
    } while (depth_ > outer && place < text_.size());
    return std::min(place, text_.size());
  }

  std::string_view text_;
  Index depth_ = 0;
  std::string_view last_string_;
};

}  // namespace lodemill::detail
