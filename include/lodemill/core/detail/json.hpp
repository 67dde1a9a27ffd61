#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "lodemill/core/error.hpp"

namespace lodemill {

using Json = nlohmann::json;

namespace detail {

/// A whole number from a model file. `Json::get` would wrap or round one that does not fit.
template <std::integral Number>
Number whole_number(const Json& json) {
  const bool fits = json.is_number_unsigned()  ? std::in_range<Number>(json.get<std::uint64_t>())
                    : json.is_number_integer() ? std::in_range<Number>(json.get<std::int64_t>())
                                               : false;
  if (!fits) fail(quote(json.dump()), " stands where a whole number belongs");
  return json.get<Number>();
}

/// The place among `words` of a word from a model file.
inline std::size_t place_of(const Json& json, std::span<const std::string_view> words) {
  const auto found = std::ranges::find(words, json.get<std::string>());
  if (found == words.end()) fail(json.dump(), " is not one of the words that may stand there");
  return found - words.begin();
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// A value as text for another rank, or for a digest.
inline std::string packed(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

inline Json unpacked(std::string_view text) { return Json::parse(text); }

/// Throws `std::bad_alloc` unless there is room for JSON of so many values, and for its text. Its
/// destructor allocates, so to run out of memory halfway would end the process.
inline void require_room_for_json(std::size_t values) {
  void* volatile trial = ::operator new(80 * values);
  ::operator delete(trial);
}

/// Empties `json` from its leaves, so that its destructor has nothing to allocate for.
// NOLINTNEXTLINE(misc-no-recursion): a model is a few levels deep.
inline void dismantle(Json& json) {
  if (!json.is_structured()) return;
  for (Json& part : json) dismantle(part);
  json.clear();
}

inline bool is_utf8(std::string_view text) {
  try {
    return !Json(text).dump().empty();
  } catch (const Json::type_error&) {
    return false;
  }
}

}  // namespace detail
}  // namespace lodemill
