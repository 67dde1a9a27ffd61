#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "lodemill/data/dataset.hpp"
#include "lodemill/data/row_matrix.hpp"
#include "lodemill/data/standardization.hpp"
#include "lodemill/io/model_file.hpp"
#include "lodemill/som/detail/rows.hpp"
#include "lodemill/som/detail/search.hpp"
#include "lodemill/som/lattice.hpp"
#include "lodemill/som/tally.hpp"

namespace lodemill {

/// All that a `SomModel` is made of.
struct SomParts {
  Schema schema = {};
  Lattice lattice = {};
  Neighbourhood neighbourhood = Neighbourhood::gaussian;
  std::vector<double> scales = {};  ///< Distances are between features times these.
  std::vector<double> units = {};   ///< Each unit's vector in turn, likewise scaled.
  std::vector<Index> hits = {};     ///< The training rows that each unit won.
  std::vector<Label> labels = {};   ///< Empty, or the commonest label of those, or `no_label`.

  friend bool operator==(const SomParts&, const SomParts&) = default;
};

/// A self-organising map. A plain value: it needs no MPI, and threads may share one.
///
/// Searches are exact, leave missing values out of the distances, and take bounded memory beyond
/// their result and a copy of the map in floats.
class SomModel {
 public:
  static constexpr std::string_view kind = "som";

  /// A model to assign to. Predicting with it throws.
  SomModel() = default;

  /// Throws unless the parts fit each other.
  explicit SomModel(SomParts parts) : parts_{std::move(parts)} {
    lattice().check(width());
    Standardization{parts_.scales, parts_.scales}.check(width());
    const auto bounded = [](double value) { return std::abs(value) < 1e140; };
    if (width() < 1 || std::ssize(parts_.units) != lattice().units() * width() ||
        !std::ranges::all_of(parts_.units, bounded) || std::ranges::max(parts_.scales) > 1e40)
      detail::fail("each unit needs a finite value for each feature");
    const auto known = [&](Label label) {
      return label == no_label || schema().classes.find(label);
    };
    if (std::ssize(parts_.hits) != lattice().units() || std::ranges::min(parts_.hits) < 0 ||
        !(parts_.labels.empty() || parts_.labels.size() == parts_.hits.size()) ||
        !std::ranges::all_of(parts_.labels, known))
      detail::fail("each unit needs a count of hits, and any label must be that of a class");
  }

  /// The best and the second-best unit of each row.
  [[nodiscard]] std::vector<Match> match(const Features& x, int threads = 1) const {
    return search(x, parts_.units, true, threads);
  }
  [[nodiscard]] std::vector<Match> match(const Dataset& data, int threads = 1) const {
    return match(features_of(data, schema()), threads);
  }

  /// The number of each row's best unit, or `no_unit`.
  [[nodiscard]] std::vector<Label> predict(const Features& x, int threads = 1) const {
    std::vector<Label> units;
    for (const Match& each : search(x, parts_.units, false, threads)) units.push_back(each.best);
    return units;
  }

  [[nodiscard]] std::vector<Label> predict(const Dataset& data, int threads = 1) const {
    return predict(features_of(data, schema()), threads);
  }

  /// The same for one row, such as a `std::array` or `x.row(i)`. Up to 4,096 features, it allocates
  /// nothing.
  template <DenseRow Row>
  [[nodiscard]] Match match_one(const Row& row) const {
    const detail::MaskedTraps masked;
    require_trained();
    const auto size = static_cast<Index>(row.size());
    if (!schema().sparse) detail::require_width(size, schema());
    std::array<double, 4096> stack;
    std::vector<double> heap(width() > std::ssize(stack) ? width() : 0);
    const std::span values(heap.empty() ? stack.data() : heap.data(), width());
    for (Index i = 0; i < width(); ++i) {
      if (i < size && std::abs(detail::value_at(row, i)) > detail::max_map_value)
        detail::fail("a value is beyond the limit of 1e100");
      values[i] = i < size ? detail::value_at(row, i) * parts_.scales[i] : 0;
    }
    detail::BestTwo nearest;
    if (std::ranges::all_of(values, [](double value) { return std::isnan(value); })) return {};
    for (std::int32_t unit = 0; unit < lattice().units(); ++unit)
      nearest.offer({detail::squared_gap(values.data(), vector_of(unit), width()), unit});
    return match_of(nearest);
  }

  template <DenseRow Row>
  [[nodiscard]] Label predict_one(const Row& row) const {
    return match_one(row).best;
  }

  /// The label of each row's nearest unit that has one, or `no_label` for a row with no value.
  [[nodiscard]] std::vector<Label> classify(const Features& x, int threads = 1) const {
    std::vector<double> vectors;
    std::vector<Label> known;
    for (Index unit = 0; unit < std::ssize(parts_.labels); ++unit) {
      if (parts_.labels[unit] == no_label) continue;
      vectors.insert(vectors.end(), vector_of(unit), vector_of(unit + 1));
      known.push_back(parts_.labels[unit]);
    }
    if (known.empty()) detail::fail("the map was trained without labels");
    std::vector<Label> labels;
    for (const Match& each : search(x, vectors, false, threads))
      labels.push_back(each.best == no_unit ? no_label : known[each.best]);
    return labels;
  }

  [[nodiscard]] std::vector<Label> classify(const Dataset& data, int threads = 1) const {
    return classify(features_of(data, schema()), threads);
  }

  /// The hits and the errors of any rows, and the units' labels if the rows have some.
  [[nodiscard]] MapTally tally(const Dataset& data, int threads = 1) const {
    MapTally result{lattice()};
    result.add(match(data, threads), data.y);
    return result;
  }

  [[nodiscard]] MapTally tally(const Features& x, int threads = 1) const {
    return tally(Dataset{x}, threads);
  }

  /// A row for each unit, in the data's units.
  [[nodiscard]] RowMatrix codebook() const {
    RowMatrix vectors{lattice().units(), width()};
    for (Index unit = 0; unit < vectors.rows(); ++unit) {
      for (Index i = 0; i < width(); ++i)
        vectors.row(unit)[i] = vector_of(unit)[i] / parts_.scales[i];
    }
    return vectors;
  }

  /// Each unit's mean distance from its neighbours' vectors. Ridges part clusters.
  [[nodiscard]] std::vector<double> u_matrix() const {
    const detail::MaskedTraps masked;
    std::vector<double> heights(lattice().units());
    for (Index unit = 0; unit < lattice().units(); ++unit) {
      double neighbours = 0;
      lattice().for_each_neighbour(unit, [&](Index other) {
        heights[unit] += std::sqrt(detail::squared_gap(vector_of(unit), vector_of(other), width()));
        ++neighbours;
      });
      heights[unit] /= neighbours;
    }
    return heights;
  }

  [[nodiscard]] const SomParts& parts() const { return parts_; }
  [[nodiscard]] const Schema& schema() const { return parts_.schema; }
  [[nodiscard]] const Lattice& lattice() const { return parts_.lattice; }
  [[nodiscard]] Index width() const { return schema().width; }
  [[nodiscard]] std::span<const Index> hits() const { return parts_.hits; }
  [[nodiscard]] std::span<const Label> unit_labels() const { return parts_.labels; }

  /// The parts, without a copy.
  SomParts take() && { return std::move(parts_); }

  [[nodiscard]] Json to_json() const {
    require_trained();
    detail::require_room_for_json(parts_.units.size() + parts_.scales.size() +
                                  2 * parts_.hits.size());
    return {{"schema", schema().to_json()},
            {"rows", lattice().rows},
            {"columns", lattice().columns},
            {"hexagonal", lattice().hexagonal()},
            {"toroidal", lattice().toroidal},
            {"bubble", parts_.neighbourhood == Neighbourhood::bubble},
            {"scales", parts_.scales},
            {"units", parts_.units},
            {"hits", parts_.hits},
            {"labels", parts_.labels}};
  }

  static SomModel from_json(const Json& json) {
    using detail::whole_number;
    SomParts parts{
        Schema::from_json(json.at("schema")),
        {whole_number<Index>(json.at("rows")), whole_number<Index>(json.at("columns")),
         json.at("hexagonal") ? MapGrid::hexagonal : MapGrid::rectangular, json.at("toroidal")},
        json.at("bubble") ? Neighbourhood::bubble : Neighbourhood::gaussian,
        json.at("scales"),
        json.at("units")};
    for (const auto& count : json.at("hits")) parts.hits.push_back(whole_number<Index>(count));
    for (const auto& label : json.at("labels")) parts.labels.push_back(whole_number<Label>(label));
    return SomModel{std::move(parts)};
  }

  friend bool operator==(const SomModel&, const SomModel&) = default;

 private:
  void require_trained() const {
    if (parts_.units.empty()) detail::fail("the model has not been trained");
  }

  [[nodiscard]] const double* vector_of(Index unit) const {
    return parts_.units.data() + unit * width();
  }

  static Match match_of(const detail::BestTwo& nearest) {
    return nearest.best.unit < 0
               ? Match{}
               : Match{nearest.best.unit, nearest.second.unit, std::sqrt(nearest.best.squared)};
  }

  [[nodiscard]] std::vector<Match> search(const Features& x, std::span<const double> units,
                                          bool with_second, int threads) const {
    const detail::MaskedTraps masked;
    require_trained();
    x.check();
    if (!schema().sparse) detail::require_width(x, schema());
    std::vector<Match> matches(x.rows());
    if (matches.empty()) return matches;
    detail::search_rows(
        {units, width(), detail::has_gaps(x, schema()), threads}, x.rows(), with_second,
        std::max(threads, 1),
        [&](Range rows, Buffer<double>& buffer) {
          double* const values = detail::room_for(buffer, rows.size() * width());
          detail::copy_scaled(x, rows, parts_.scales, values);
          return values;
        },
        [&](Index first, std::span<const detail::BestTwo> nearest_units) {
          std::ranges::transform(nearest_units, matches.begin() + first, match_of);
        });
    return matches;
  }

  SomParts parts_;
};

}  // namespace lodemill
