#pragma once

#include <lodemill/core/report.hpp>
#include <lodemill/training/machine.hpp>
#include <nlohmann/json.hpp>

namespace bindings {

namespace lm = lodemill;
using Json = nlohmann::json;

inline std::string shape_name(lm::Shape shape) {
  return std::to_string(shape.data) + 'x' + std::to_string(shape.model);
}

/// Converts a report, or one of its values.
template <class T>
Json to_json(const T& value) {
  if constexpr (std::derived_from<T, lm::Report> || std::same_as<T, lm::Machine>) {
    Json fields;
    lm::for_each_field(value, [&](const lm::Field& field, const auto& own) {
      fields[std::string{field.name}] = to_json(own);
    });
    return fields;
  } else if constexpr (std::same_as<T, std::vector<lm::ShapePlan>>) {
    Json plans;
    for (const auto& [shape, seconds, bytes] : value)
      plans.push_back({{"shape", shape_name(shape)}, {"seconds", seconds}, {"bytes", bytes}});
    return plans;
  } else if constexpr (std::same_as<T, lm::Shape>) {
    return shape_name(value);
  } else if constexpr (lm::NamedEnum<T>) {
    return lm::name_of(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? Json(*value) : Json();
  } else {
    return value;
  }
}

}  // namespace bindings
