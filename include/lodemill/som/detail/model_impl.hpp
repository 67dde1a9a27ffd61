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

/// Calls `use(rows, nearest)` for blocks of `x`, where `search` was made for these `units`.
template <class Use>
void for_each_nearest(const SomModel& model, const MapSearch* search, std::span<const double> units,
                      const Features& x, bool with_second, int threads, Use use) {
  require_trained(model);
  const Preprocessor& preprocessor = model.parts().preprocessor;
  preprocessor.require_fit(x);
  const auto fetch = [&](Range rows, double* buffer) {
    vectorized([&] { preprocessor.write(x, rows, buffer); });
    return buffer;
  };
  search->run(threads, {units, x.rows(), with_second, true}, std::cref(fetch),
              [&use](Index first, std::span<const BestTwo> nearest) {
                use(Range{first, first + std::ssize(nearest)}, nearest);
              });
}

template <>
struct Codec<SomModel> {
  static Json write(const SomModel& model) {
    require_trained(model);
    const auto& [preprocessor, lattice, neighbourhood, units, hits, labels] = model.parts();
    require_room_for_json(3 * model.schema().columns.size());
    return {{"schema", encode(model.schema())},
            {"rows", lattice.rows},
            {"columns", lattice.columns},
            {"hexagonal", lattice.hexagonal()},
            {"toroidal", lattice.toroidal},
            {"bubble", neighbourhood == Neighbourhood::bubble},
            {"scales", array_of(preprocessor.scaling().scales)},
            {"units", array_of(units, model.width())},
            {"hits", array_of(hits)},
            {"labels", array_of(labels)}};
  }

  static SomModel read(const Json& json) {
    const std::vector<double> scales = read_reals(json.at("scales"));
    return SomModel{
        {Preprocessor::keeping_missing(decode<Schema>(json.at("schema")),
                                       {std::vector<double>(scales.size()), scales}),
         {read_integer<Index>(json.at("rows")), read_integer<Index>(json.at("columns")),
          json.at("hexagonal") ? MapGrid::hexagonal : MapGrid::rectangular, json.at("toroidal")},
         json.at("bubble") ? Neighbourhood::bubble : Neighbourhood::gaussian,
         read_reals(json.at("units")),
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
  const detail::MaskedTraps masked;
  search_ = LODEMILL_KERNEL(make_map_search)(parts_.units, width(), 1);
}

LODEMILL_API std::vector<Match> SomModel::match(const Features& x, int threads) const {
  std::vector<Match> matches(x.rows());
  detail::for_each_nearest(
      *this, search_.get(), parts_.units, x, true, threads, [&](Range rows, auto nearest) {
        std::ranges::transform(nearest, matches.begin() + rows.begin, detail::match_of);
      });
  return matches;
}

LODEMILL_API void SomModel::predict(const Features& x, ResultView units, int threads) const {
  units.require_shape(x.rows(), 1);
  detail::for_each_nearest(
      *this, search_.get(), parts_.units, x, false, threads, [&](Range rows, auto nearest) {
        units.write(rows, [&](Index i, Index /*column*/) { return nearest[i].best.unit; });
      });
}

LODEMILL_API Match SomModel::match_one(RowView row) const {
  detail::require_trained(*this);
  parts_.preprocessor.require_fit(row.size());
  Match found;
  search_->run(
      {parts_.units, 1, true, true}, {0, 1},
      [&](Range /*rows*/, double* buffer) {
        detail::vectorized([&] { parts_.preprocessor.write(row, buffer); });
        return buffer;
      },
      [&](Index /*first*/, std::span<const detail::BestTwo> nearest) {
        found = detail::match_of(nearest.front());
      });
  return found;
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
  const detail::MaskedTraps masked;
  const auto search = LODEMILL_KERNEL(make_map_search)(vectors, width(), std::max(1, threads));
  std::vector<Label> labels(x.rows());
  detail::for_each_nearest(
      *this, search.get(), vectors, x, false, threads, [&](Range rows, auto nearest) {
        for (Index i = 0; i < rows.size(); ++i)
          labels[rows.begin + i] =
              nearest[i].best.unit == no_unit ? no_label : known[nearest[i].best.unit];
      });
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
