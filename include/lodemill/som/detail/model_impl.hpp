#pragma once

#include "lodemill/io/detail/model_codec.hpp"
#include "lodemill/som/detail/search.hpp"
#include "lodemill/som/model.hpp"

namespace lodemill {

namespace detail {

inline void require_trained(const SomModel& model) {
  if (model.parts().units.empty()) fail("the model has not been trained");
}

inline Match match_of(const BestTwo& nearest) {
  return nearest.best.unit < 0
             ? Match{}
             : Match{nearest.best.unit, nearest.second.unit, std::sqrt(nearest.best.squared)};
}

/// The nearest of `units` to each row of `x`.
inline std::vector<Match> search(const SomModel& model, const Features& x,
                                 std::span<const double> units, bool with_second, int threads) {
  const MaskedTraps masked;
  require_trained(model);
  const Preprocessor& preprocessor = model.parts().preprocessor;
  preprocessor.require_fit(x);
  std::vector<Match> matches(x.rows());
  if (matches.empty()) return matches;
  bool has_missing = false;
  x.for_each({0, x.rows()}, [&](Index /*row*/, Index /*column*/, double value) {
    has_missing |= std::isnan(value);
  });
  const auto fetch = [&](Range rows, Buffer<double>& buffer) {
    preprocessor.write(x, rows, ensure_size(buffer, rows.size() * model.width()));
    return buffer.data();
  };
  LODEMILL_KERNEL(search_rows)
  ({units, model.width(), x.rows(), has_missing, with_second, std::max(threads, 1)}, fetch,
   [&](Index first, std::span<const BestTwo> nearest) {
     std::ranges::transform(nearest, matches.begin() + first, match_of);
   });
  return matches;
}

template <>
struct Codec<SomModel> {
  static Json write(const SomModel& model) {
    require_trained(model);
    const auto& [preprocessor, lattice, neighbourhood, units, hits, labels] = model.parts();
    require_room_for_json(units.size() + model.width() + 2 * hits.size());
    return {{"schema", encode(model.schema())},
            {"rows", lattice.rows},
            {"columns", lattice.columns},
            {"hexagonal", lattice.hexagonal()},
            {"toroidal", lattice.toroidal},
            {"bubble", neighbourhood == Neighbourhood::bubble},
            {"scales", preprocessor.scaling().scales},
            {"units", units},
            {"hits", hits},
            {"labels", labels}};
  }

  static SomModel read(const Json& json) {
    const std::vector<double> scales = json.at("scales");
    return SomModel{
        {Preprocessor::keeping_missing(decode<Schema>(json.at("schema")),
                                       {std::vector<double>(scales.size()), scales}),
         {read_integer<Index>(json.at("rows")), read_integer<Index>(json.at("columns")),
          json.at("hexagonal") ? MapGrid::hexagonal : MapGrid::rectangular, json.at("toroidal")},
         json.at("bubble") ? Neighbourhood::bubble : Neighbourhood::gaussian,
         json.at("units"),
         read_integers<Index>(json.at("hits")),
         read_integers<Label>(json.at("labels"))}};
  }
};

}  // namespace detail

LODEMILL_API SomModel::SomModel(SomParts parts) : parts_{std::move(parts)} {
  lattice().check(width());
  const Standardization& scaling = parts_.preprocessor.scaling();
  scaling.check(width());
  const auto bounded = [](double value) { return std::abs(value) < 1e140; };
  if (width() < 1 || std::ssize(parts_.units) != lattice().units() * width() ||
      !std::ranges::all_of(parts_.units, bounded) || std::ranges::max(scaling.scales) > 1e40 ||
      parts_.preprocessor.inputs() != width())
    detail::fail("each unit needs a finite value for each feature");
  const auto known = [&](Label label) { return label == no_label || schema().classes.find(label); };
  if (std::ssize(parts_.hits) != lattice().units() || std::ranges::min(parts_.hits) < 0 ||
      !(parts_.labels.empty() || parts_.labels.size() == parts_.hits.size()) ||
      !std::ranges::all_of(parts_.labels, known))
    detail::fail("each unit needs a count of hits, and any label must be that of a class");
}

LODEMILL_API std::vector<Match> SomModel::match(const Features& x, int threads) const {
  return detail::search(*this, x, parts_.units, true, threads);
}

LODEMILL_API std::vector<Label> SomModel::predict(const Features& x, int threads) const {
  std::vector<Label> units;
  for (const Match& each : detail::search(*this, x, parts_.units, false, threads))
    units.push_back(each.best);
  return units;
}

LODEMILL_API Match SomModel::match_one(RowView row) const {
  const detail::MaskedTraps masked;
  detail::require_trained(*this);
  parts_.preprocessor.require_fit(row.size());
  std::array<double, 4096> stack;
  std::vector<double> heap(width() > std::ssize(stack) ? width() : 0);
  const std::span values(heap.empty() ? stack.data() : heap.data(), width());
  std::ranges::fill(values, 0);
  parts_.preprocessor.for_each_input(row,
                                     [&](Index input, double value) { values[input] = value; });
  if (std::ranges::all_of(values, [](double value) { return std::isnan(value); })) return {};
  return detail::match_of(
      LODEMILL_KERNEL(nearest_two)(values.data(), vector_of(0), {0, lattice().units()}, width()));
}

LODEMILL_API std::vector<Label> SomModel::classify(const Features& x, int threads) const {
  std::vector<double> vectors;
  std::vector<Label> known;
  for (Index unit = 0; unit < std::ssize(parts_.labels); ++unit) {
    if (parts_.labels[unit] == no_label) continue;
    vectors.insert(vectors.end(), vector_of(unit), vector_of(unit + 1));
    known.push_back(parts_.labels[unit]);
  }
  if (known.empty()) detail::fail("the map was trained without labels");
  std::vector<Label> labels;
  for (const Match& each : detail::search(*this, x, vectors, false, threads))
    labels.push_back(each.best == no_unit ? no_label : known[each.best]);
  return labels;
}

LODEMILL_API std::vector<double> SomModel::u_matrix() const {
  const detail::MaskedTraps masked;
  std::vector<double> heights(lattice().units());
  for (Index unit = 0; unit < lattice().units(); ++unit) {
    double neighbours = 0;
    lattice().for_each_neighbour(unit, [&](Index other) {
      heights[unit] += std::sqrt(
          LODEMILL_KERNEL(masked_squared_distance)(vector_of(unit), vector_of(other), width()));
      ++neighbours;
    });
    heights[unit] /= neighbours;
  }
  return heights;
}

}  // namespace lodemill
