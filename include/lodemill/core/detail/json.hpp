#pragma once

#include <nlohmann/json.hpp>

#include "lodemill/core/error.hpp"
#include "lodemill/core/fields.hpp"

namespace lodemill::detail {

using Json = nlohmann::json;

/// An integer from a model file. `Json::get` would wrap or round one that does not fit.
template <std::integral Number>
Number read_integer(const Json& json) {
  const bool fits = json.is_number_unsigned()  ? std::in_range<Number>(json.get<std::uint64_t>())
                    : json.is_number_integer() ? std::in_range<Number>(json.get<std::int64_t>())
                                               : false;
  if (!fits) fail(quote(json.dump()), " stands where a whole number belongs");
  return json.get<Number>();
}

/// The enumerator that a string in a model file names.
template <NamedEnum Enum>
Enum named_value(const Json& json) {
  const auto words = names_of(Enum{});
  const auto found = std::ranges::find(words, json.get<std::string>());
  if (found == words.end()) fail(json.dump(), " is not one of the words that may stand there");
  return static_cast<Enum>(found - words.begin());
}

/// How a type is stored: `write(value)` gives its JSON, and `read(json)` throws if that is invalid.
template <class T>
struct Codec;

template <class T>
Json encode(const T& value) {
  return Codec<T>::write(value);
}

template <class T>
T decode(const Json& json) {
  return Codec<T>::read(json);
}

/// Compact JSON text, to send to another rank or to hash.
inline std::string packed(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

inline Json unpacked(std::string_view text) { return Json::parse(text); }

/// Throws `std::bad_alloc` unless there is memory for a `Json` of `values` values and its text.
/// `~Json` allocates, so running out of memory halfway would terminate the process.
inline void require_room_for_json(std::size_t values) {
  void* volatile trial = ::operator new(80 * values);
  ::operator delete(trial);
}

/// Clears `json` bottom-up, so that its destructor need not allocate.
// NOLINTNEXTLINE(misc-no-recursion): a model is a few levels deep.
inline void clear_bottom_up(Json& json) {
  if (!json.is_structured()) return;
  for (Json& part : json) clear_bottom_up(part);
  json.clear();
}

}  // namespace lodemill::detail
