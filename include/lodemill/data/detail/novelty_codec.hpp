#pragma once

#include "lodemill/data/detail/novelty.hpp"
#include "lodemill/data/detail/scale_codec.hpp"

namespace lodemill::detail {

/// A row for each ball: its centre, and then its radius.
inline Json write_balls(const Balls& balls) {
  const Index dimensions = balls.centres.dimensions();
  std::vector<double> numbers;
  RowEmbedding::Point centre;
  for (Index i = 0; i < balls.centres.size(); ++i) {
    balls.centres.get(i, centre.data());
    numbers.insert(numbers.end(), centre.begin(), centre.begin() + dimensions);
    numbers.push_back(balls.radii[i]);
  }
  return array_of(std::move(numbers), dimensions + 1, true);
}

inline Balls read_balls(const Json& json, Index dimensions) {
  const auto numbers = read_reals(json, true);
  const auto bounded = [](double number) { return std::abs(number) <= 1e3 * PointSet::limit; };
  if (std::ssize(numbers) % (dimensions + 1) != 0 || std::ssize(numbers) > 256 * (dimensions + 1) ||
      !std::ranges::all_of(numbers, bounded))
    fail("the balls of the novelty do not fit the features");
  Balls balls{PointSet{dimensions}};
  std::vector<float> floats;
  for (const double number : numbers) floats.push_back(static_cast<float>(number));
  for (Index first = 0; first < std::ssize(floats); first += dimensions + 1) {
    balls.centres.add(&floats[first]);
    if (!(balls.radii.emplace_back(floats[first + dimensions]) > 0)) fail("a ball needs a radius");
  }
  return balls;
}

inline Json write_novelty(const Novelty& novelty) {
  std::vector<double> ranges;
  for (const auto& [low, high, gap_low, gap_high, mean, scale, missing] :
       novelty.embedding.ranges())
    ranges.insert(ranges.end(), {low, high, gap_low, gap_high, mean, scale, missing});
  Json json = {{"ranges", array_of(std::move(ranges), 7)}, {"cells", write_balls(novelty.cells)}};
  if (novelty.holes.centres.size() > 0) json["holes"] = write_balls(novelty.holes);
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
  novelty.cells = read_balls(json.at("cells"), dimensions);
  if (novelty.empty()) fail("the novelty has no cells");
  novelty.holes = read_balls(json.value("holes", Json::array()), dimensions);
  novelty.holes.radii.resize(novelty.holes.centres.padded_size(), 1);
  return novelty;
}

}  // namespace lodemill::detail
