#pragma once

#include <charconv>

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/detail/floating_point.hpp"
#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// A model's array, kept as bytes instead of one `Json` node per number. In the `Json` tree it is a
/// binary value: this struct, followed by a copy of the bytes unless they are only viewed.
struct StoredArray {
  enum class Type : std::uint8_t { text, f64, i64, f32 };

  Type type = Type::text;
  bool single = false;  ///< Its doubles are to be written as floats.
  Index columns = 0;    ///< 0 for a vector.
  std::string_view bytes = {};

  /// Decodes a binary value that `json` made. The result may view it.
  static StoredArray of(const Json& json) {
    const auto& all = json.get_binary();
    StoredArray array;
    std::memcpy(&array, all.data(), sizeof array);
    if (all.size() > sizeof array)
      array.bytes = {reinterpret_cast<const char*>(&all[sizeof array]), all.size() - sizeof array};
    return array;
  }

  [[nodiscard]] Json json(bool owns) const {
    std::vector<std::uint8_t> all(sizeof *this + (owns ? bytes.size() : 0));
    std::memcpy(all.data(), this, sizeof *this);
    if (owns) std::ranges::copy(bytes, all.begin() + sizeof *this);
    return Json::binary(std::move(all));
  }

  [[nodiscard]] Index size() const { return std::ssize(bytes) / (type == Type::f32 ? 4 : 8); }

  template <class T>
  [[nodiscard]] T at(Index i) const {
    T value;
    std::memcpy(&value, bytes.data() + i * sizeof value, sizeof value);
    return value;
  }
};

/// The JSON of an array of doubles or of 64-bit integers. Only a temporary vector is copied.
template <std::ranges::contiguous_range Array>
Json array_of(Array&& values, Index columns = 0, bool single = false) {
  using T = std::ranges::range_value_t<Array>;
  static_assert(sizeof(T) == 8);
  const std::string_view bytes{reinterpret_cast<const char*>(values.data()),
                               values.size() * sizeof(T)};
  return StoredArray{std::integral<T> ? StoredArray::Type::i64 : StoredArray::Type::f64, single,
                     columns, bytes}
      .json(!std::ranges::borrowed_range<Array>);
}

/// The JSON of an array that is given by its `text`.
inline Json array_of_text(std::string_view text) { return StoredArray{.bytes = text}.json(true); }

/// The shortest text that reads back exactly, and as a real number.
template <std::floating_point T>
void append_real(std::string& text, T value) {
  std::array<char, 32> digits;
  char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  if (std::trunc(value) == value && std::find(digits.begin(), end, 'e') == end)
    end = std::copy_n(".0", 2, end);
  text.append(digits.data(), end - digits.data());
}

/// Calls `visit(number)` for each element of the text of a JSON array, read as a `T`.
template <class T, class Visit>
void for_each_number(std::string_view text, Visit visit) {
  const char* next = text.data();
  const char* const last = &text.back();
  const auto skip_blanks = [&] {
    while (static_cast<unsigned char>(*next) <= ' ') ++next;
  };
  while (next != last) {
    ++next;
    skip_blanks();
    T value{};
    auto [end, error] = std::from_chars(next, last, value);
    if (double wide = 0; std::floating_point<T> && error == std::errc::result_out_of_range &&
                         std::from_chars(next, last, wide).ec == std::errc{} && std::abs(wide) < 1)
      error = {};  // It is too small for a float, and stays 0.
    const std::string_view rest{std::exchange(next, end), last};
    skip_blanks();
    if (error != std::errc{} || (next != last && *next != ','))
      fail(quote(rest.substr(0, rest.find(','))), " stands where a ",
           std::integral<T> ? "whole " : "", "number belongs");
    visit(value);
  }
}

/// The finite numbers of an array. Text is read as floats if it is `single`.
inline std::vector<double> read_reals(const Json& json, bool single = false) {
  if (!json.is_binary()) return json;
  const auto array = StoredArray::of(json);
  std::vector<double> values;
  if (array.type == StoredArray::Type::text) {
    values.reserve(1 + std::ranges::count(array.bytes, ','));
    const auto keep = [&](double value) { values.push_back(value); };
    single ? for_each_number<float>(array.bytes, keep) : for_each_number<double>(array.bytes, keep);
  } else if (array.type != StoredArray::Type::i64) {
    values = large_vector<double>(array.size());
    for (Index i = 0; i < std::ssize(values); ++i)
      values[i] = array.type == StoredArray::Type::f32 ? array.at<float>(i) : array.at<double>(i);
  } else {
    fail("a tensor has integers where real numbers belong");
  }
  if (!all_finite(values)) fail("a number is not finite");
  return values;
}

template <std::integral Number>
std::vector<Number> read_integers(const Json& json) {
  std::vector<Number> numbers;
  const auto keep = [&](const Json& number) { numbers.push_back(read_integer<Number>(number)); };
  if (!json.is_binary()) {
    std::ranges::for_each(json, keep);
  } else if (const auto array = StoredArray::of(json); array.type == StoredArray::Type::text) {
    for_each_number<Index>(array.bytes, keep);
  } else if (array.type == StoredArray::Type::i64) {
    for (Index i = 0; i < array.size(); ++i) keep(array.at<Index>(i));
  } else {
    fail("a tensor has real numbers where integers belong");
  }
  return numbers;
}

/// Calls `visit(object)` for each element of an array, of which only one is in memory at a time.
template <class Visit>
void for_each_object(const Json& json, Visit visit) {
  if (!json.is_binary()) return void(std::ranges::for_each(json, visit));
  const Json rest = Json::parse(StoredArray::of(json).bytes,
                                [&](int depth, Json::parse_event_t event, Json& value) {
                                  if (depth != 1 || event != Json::parse_event_t::object_end)
                                    return true;
                                  visit(value);
                                  return false;
                                });
  if (!rest.empty()) fail("a list of objects has another value");
}

}  // namespace lodemill::detail
