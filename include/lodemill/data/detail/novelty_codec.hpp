#pragma once

#include "lodemill/data/detail/novelty.hpp"
#include "lodemill/data/detail/scale_codec.hpp"

namespace lodemill::detail {

/// The points as a matrix of floats, with a row for each.
inline Json write_points(const PointSet& points) {
  std::vector<double> numbers;
  RowEmbedding::Point point;
  for (Index i = 0; i < points.size(); ++i) {
    points.get(i, point.data());
    numbers.insert(numbers.end(), point.begin(), point.begin() + points.dimensions());
  }
  return array_of(std::move(numbers), points.dimensions(), true);
}

inline Json write_floats(const std::vector<float>& floats) {
  return array_of(std::vector<double>(floats.begin(), floats.end()), 0, true);
}

/// The array under `key`, which is empty if `json` has no such key.
inline std::vector<float> read_floats(const Json& json, const char* key) {
  std::vector<float> floats;
  for (const double number : read_reals(json.value(key, Json::array()), true)) {
    if (std::abs(number) > 1e13) fail("the novelty has a number that is not possible");
    floats.push_back(static_cast<float>(number));
  }
  return floats;
}

inline PointSet read_points(const Json& json, const char* key, Index dimensions) {
  const auto floats = read_floats(json, key);
  if (dimensions > RowEmbedding::max_dimensions || std::ssize(floats) % dimensions != 0 ||
      std::ssize(floats) > 256 * dimensions)
    fail("the points of the novelty do not fit the features");
  PointSet points{dimensions};
  for (Index first = 0; first < std::ssize(floats); first += dimensions) points.add(&floats[first]);
  return points;
}

inline Json write_novelty(const Novelty& novelty) {
  std::vector<double> ranges;
  for (const auto& [low, high, gap_low, gap_high, mean, scale, missing] :
       novelty.embedding.ranges())
    ranges.insert(ranges.end(), {low, high, gap_low, gap_high, mean, scale, missing});
  Json json = {{"ranges", array_of(std::move(ranges), 7)},
               {"centres", write_points(novelty.cells.centres)},
               {"radii", write_floats(novelty.cells.radii)}};
  const auto& [whitening, centres, weights] = novelty.holes;
  if (centres.size() > 0)
    json.update({{"hole_centres", write_points(centres)}, {"hole_weights", write_points(weights)}});
  if (!whitening.empty()) json["whitening"] = write_floats(whitening);
  if (!novelty.embedding.unseen().empty()) json["unseen"] = array_of(novelty.embedding.unseen());
  write_transforms(json, "transforms", novelty.embedding.transforms());
  return json;
}

inline Novelty read_novelty(const Json& json, const Schema& schema) {
  const auto numbers = read_reals(json.at("ranges"));
  std::vector<FeatureRange> ranges;
  for (std::span own{numbers}; own.size() >= 7; own = own.subspan(7))
    ranges.push_back({own[0], own[1], own[2], own[3], own[4], own[5], own[6]});
  Novelty novelty{{schema, read_transforms(json, "transforms"), std::move(ranges),
                   read_integers<Index>(json.value("unseen", Json::array()))}};
  const Index dimensions = novelty.embedding.dimensions();
  const Balls& cells =
      novelty.cells = {read_points(json, "centres", dimensions), read_floats(json, "radii")};
  if (novelty.empty() || std::ssize(cells.radii) != cells.centres.size() ||
      !(std::ranges::min(cells.radii) > 0))
    fail("each cell of the novelty needs a radius");
  if (!json.contains("hole_centres")) return novelty;
  const Index extended = json.contains("whitening") ? 2 * dimensions : dimensions;
  const Holes& holes =
      novelty.holes = {read_floats(json, "whitening"), read_points(json, "hole_centres", extended),
                       read_points(json, "hole_weights", extended)};
  if (holes.centres.size() == 0 || holes.weights.size() != holes.centres.size() ||
      2 * std::ssize(holes.whitening) != (extended - dimensions) * (dimensions + 1))
    fail("the holes of the novelty do not fit the features");
  return novelty;
}

}  // namespace lodemill::detail
