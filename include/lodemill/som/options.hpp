#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "lodemill/core/detail/digest.hpp"
#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/random.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/data/classes.hpp"
#include "lodemill/data/row_matrix.hpp"
#include "lodemill/parallel/grid.hpp"
#include "lodemill/som/lattice.hpp"

namespace lodemill {

enum class SomMode { batch, online };
enum class SomStart { components, samples };
enum class Cooling { exponential, linear };

/// How the model parts divide the units: in runs of whole rows, or with neighbours on different
/// parts.
enum class Assignment { block, skewed };

struct MapSize {
  Index rows = 0;
  Index columns = 0;
};

/// What is not set is chosen from the data, and the report says how.
struct SomOptions {
  std::optional<MapSize> map = {};
  MapGrid grid = MapGrid::rectangular;
  bool toroidal = false;
  Neighbourhood neighbourhood = Neighbourhood::gaussian;
  SomMode mode = SomMode::batch;
  std::optional<Index> epochs = {};
  /// At the start: a Gaussian's deviation, or a bubble's radius.
  std::optional<double> radius = {};
  std::optional<double> final_radius = {};  ///< That of the last epoch or step.
  double rate = 0.5;                        ///< Of online training, at the start,
  double final_rate = 0.02;                 ///< and at the end.
  Cooling cooling = Cooling::exponential;   ///< How both fall.
  SomStart start = SomStart::components;
  RowMatrix codebook = {};   ///< A row for each unit to start from, in place of `start`.
  bool standardize = false;  ///< Measure distances in each column's own deviation.
  std::uint64_t seed = default_seed;
  Shape shape = {};
  Assignment assignment = Assignment::skewed;
  std::filesystem::path checkpoint = {};  ///< Where to keep the state of the run, as it goes.
  bool resume = false;                    ///< Go on from there, if the file exists.

  [[nodiscard]] std::span<const double> codebook_values() const {
    return std::span(codebook.data(), codebook.rows() * codebook.cols());
  }

  void check() const {
    if (resume && checkpoint.empty()) detail::fail("`resume` needs a `checkpoint`");
    using detail::fail;
    if (map) Lattice{map->rows, map->columns, grid, toroidal}.check();
    if (!Range{1, 1'000'000'001}.contains(epochs.value_or(1)))
      fail("`epochs` must be from 1 to 1e9");
    for (const double value : {radius.value_or(1), final_radius.value_or(1)}) {
      if (!(value >= 1e-3 && value <= 1e6))
        fail("`radius` and `final_radius` must be from 0.001 to 1e6");
    }
    if (radius && final_radius > radius) fail("`final_radius` must not be above `radius`");
    for (const double value : {rate, final_rate}) {
      if (!(value > 0 && value <= 1))
        fail("`rate` and `final_rate` must be above 0, and at most 1");
    }
    if (codebook.rows() > 0 && (!map || map->rows * map->columns != codebook.rows()))
      fail("the `codebook` has ", codebook.rows(), " units; give a `map` of that size");
    if (!std::ranges::all_of(codebook_values(),
                             [](double value) { return std::abs(value) <= 1e100; }))
      fail("the values of the `codebook` must all be there, and at most 1e100");
  }

  [[nodiscard]] Json to_json() const {
    using detail::or_null;
    return {{"map", map ? Json{map->rows, map->columns} : Json{}},
            {"grid", grid},
            {"toroidal", toroidal},
            {"neighbourhood", neighbourhood},
            {"mode", mode},
            {"epochs", or_null(epochs)},
            {"radius", or_null(radius)},
            {"final_radius", or_null(final_radius)},
            {"rate", rate},
            {"final_rate", final_rate},
            {"cooling", cooling},
            {"start", start},
            {"codebook", detail::digest(codebook_values())},
            {"standardize", standardize},
            {"seed", seed},
            {"checkpoint", checkpoint.empty()},
            {"resume", resume},
            {"shape", {shape.data, shape.model}},
            {"assignment", assignment}};
  }
};

struct SomReport : Report {
  Shape shape = {};
  Index epochs = 0;  ///< Those that were run.
  double radius = 0;
  double final_radius = 0;
  std::vector<Label> units = {};    ///< The best unit of each of this rank's rows, in their order.
  std::vector<double> losses = {};  ///< The quantisation error that each epoch met.
  double quantisation_error = 0;    ///< Of the finished map.
  double topographic_error = 0;
  Index own_units = 0;       ///< Those that this rank held.
  Index unit_updates = 0;    ///< How often it moved one of them.
  double epoch_seconds = 0;  ///< Of all epochs.
};

}  // namespace lodemill
