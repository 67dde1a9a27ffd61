#pragma once

#include "lodemill/core/detail/stored_array.hpp"
#include "lodemill/data/scale.hpp"

namespace lodemill::detail {

template <>
struct Codec<std::vector<Transform>> {
  static Json write(std::span<const Transform> transforms) {
    require_room_for_json(transforms.size());
    Json scales = Json::array();
    std::vector<double> units;
    for (const auto [scale, unit] : transforms) {
      scales.push_back(name_of(scale));
      units.push_back(unit);
    }
    return {{"scales", std::move(scales)}, {"units", array_of(std::move(units))}};
  }

  static std::vector<Transform> read(const Json& json) {
    std::vector<Transform> transforms;
    for (const double unit : read_reals(json.at("units")))
      transforms.push_back({named_value<Scale>(json.at("scales").at(transforms.size())), unit});
    return transforms;
  }
};

/// Stores `transforms` under `key`, unless all are linear.
inline void write_transforms(Json& json, const char* key,
                             const std::vector<Transform>& transforms) {
  if (!transforms.empty()) json[key] = encode(transforms);
}

inline std::vector<Transform> read_transforms(const Json& json, const char* key) {
  return json.contains(key) ? decode<std::vector<Transform>>(json[key]) : std::vector<Transform>{};
}

}  // namespace lodemill::detail
