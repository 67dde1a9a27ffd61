#pragma once

#include <filesystem>

#include "lodemill/core/detail/digest.hpp"
#include "lodemill/core/detail/json.hpp"
#include "lodemill/io/model_file.hpp"

namespace lodemill::detail {

template <class Options>
Json settings_of(const Options& options, Role last = Role::presence);

/// A digest of the "model" in the text of a model file. Checkpoints hold it, so it must stay that
/// of nlohmann-json's spelling of the numbers.
inline std::uint64_t model_digest(std::string_view text) {
  require_room_for_json(text.size() / 8);
  return digest(Json::parse(text).at("model").dump());
}

/// An option's value, in a form that can be compared. A large one is given by its digest.
template <class T>
Json setting(const T& value) {
  if constexpr (requires { value.has_value(); }) {
    return value ? setting(*value) : Json{};
  } else if constexpr (std::is_scalar_v<T> || std::convertible_to<T, std::string_view>) {
    return value;
  } else if constexpr (requires { T::kind; }) {
    return model_digest(to_text(value));
  } else if constexpr (requires { value.cols(); }) {
    return digest(std::span(value.data(), value.rows() * value.cols()));
  } else if constexpr (requires { value.type(); }) {
    return value.type();
  } else if constexpr (requires { value.check(); }) {
    return settings_of(value);
  } else if constexpr (std::ranges::range<T>) {
    Json list = Json::array();
    for (const auto& each : value) list.push_back(setting(each));
    return list;
  } else {
    const auto& [first, second] = value;
    return Json::array({setting(first), setting(second)});
  }
}

/// The options whose `Role` is no later than `last`, by name. For a path, a function or an option
/// with `Role::presence`, only whether it is set is recorded.
template <class Options>
Json settings_of(const Options& options, Role last) {
  Json settings = Json::object();
  for_each_field(options, [&]<class T>(const Field& field, const T& value) {
    if (field.role > last) return;
    Json& own = settings[std::string{field.name}];
    if constexpr (std::same_as<T, std::filesystem::path>)
      own = !value.empty();
    else if constexpr (requires { value.target_type(); })
      own = bool{value};
    else
      own = field.role == Role::presence ? Json(!setting(value).is_null()) : setting(value);
  });
  return settings;
}

}  // namespace lodemill::detail
