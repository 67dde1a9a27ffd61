#pragma once

#include <filesystem>

#include "lodemill/core/random.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/data/classes.hpp"
#include "lodemill/data/row_matrix.hpp"
#include "lodemill/som/lattice.hpp"
#include "lodemill/training/machine.hpp"

namespace lodemill {

/// Whether a SOM's units are updated once per epoch, or after each row.
enum class SomMode { batch, online };
constexpr auto names_of(SomMode) { return std::array{"batch", "online"}; }

/// Where a SOM's units start: on the plane of two principal components, or at random rows.
enum class SomStart { components, samples };
constexpr auto names_of(SomStart) { return std::array{"components", "samples"}; }

/// How a SOM's radius and learning rate decay from their initial to their final values.
enum class Cooling { exponential, linear };
constexpr auto names_of(Cooling) { return std::array{"exponential", "linear"}; }

/// How units are assigned to ranks: in consecutive blocks, or interleaved so that neighbours are on
/// different ranks.
enum class Assignment { block, skewed };
constexpr auto names_of(Assignment) { return std::array{"block", "skewed"}; }

/// The numbers of rows and columns of a SOM's units.
struct MapSize {
  Index rows = 0;
  Index columns = 0;
};

/// The options of `SelfOrganizingMap`. Unset ones are chosen from the data, and reported.
struct SomOptions {
  LODEMILL_FIELD(
      std::optional<MapSize>, map,
      "The rows and columns of the map; by default about 5 sqrt(samples) units, up to 10,000") = {};
  LODEMILL_FIELD(MapGrid, grid, "How the units are arranged") = MapGrid::rectangular;
  LODEMILL_FIELD(bool, toroidal, "Join opposite edges of the map") = false;
  LODEMILL_FIELD(Neighbourhood, neighbourhood,
                 "The neighbourhood function around the best matching unit: a Gaussian, or "
                 "constant within the radius (bubble)") = Neighbourhood::gaussian;
  LODEMILL_FIELD(
      SomMode, mode,
      "Whether the units are updated once per epoch (batch) or after each row (online)") =
      SomMode::batch;
  LODEMILL_FIELD(std::optional<Index>, epochs,
                 "The number of passes over the rows; by default 20, or in online mode enough for "
                 "100 steps per unit") = {};
  LODEMILL_FIELD(std::optional<double>, radius,
                 "The initial neighbourhood radius (a Gaussian's standard deviation); by default a "
                 "quarter of the map's longer side, or half for a bubble") = {};
  LODEMILL_FIELD(std::optional<double>, final_radius,
                 "The final neighbourhood radius; by default 0.5, or 1 for a bubble, and more if "
                 "units outnumber rows") = {};
  LODEMILL_FIELD(double, rate, "The initial learning rate of online training") = 0.5;
  LODEMILL_FIELD(double, final_rate, "The final learning rate of online training") = 0.02;
  LODEMILL_FIELD(Cooling, cooling,
                 "How the radius and the learning rate decay") = Cooling::exponential;
  LODEMILL_FIELD(
      SomStart, start,
      "Whether the units start on the plane of the two principal components, or at random rows") =
      SomStart::components;
  LODEMILL_FIELD(RowMatrix, codebook,
                 "The initial codebook, with a row per unit; overrides `start`") = {};
  LODEMILL_FIELD(std::optional<bool>, standardize,
                 "Divide each column by its standard deviation; by default only if the columns are "
                 "plainly in different units") = {};
  LODEMILL_FIELD(std::uint64_t, seed,
                 "The seed of the random initial units, and of the row order in online mode") =
      default_seed;
  LODEMILL_FIELD(Shape, shape,
                 "The process grid of the hybrid policy, as sample parts x unit parts; by default "
                 "chosen by the planner",
                 Role::layout) = {};
  LODEMILL_FIELD(Assignment, assignment,
                 "How the ranks divide the units: in blocks, or skewed so that neighbours are on "
                 "different ranks",
                 Role::layout) = Assignment::skewed;
  LODEMILL_FIELD(std::filesystem::path, checkpoint,
                 "The file to which the training state is saved during the run",
                 Role::presence) = {};
  LODEMILL_FIELD(bool, resume, "Resume from the `checkpoint`, if that file exists",
                 Role::layout) = false;
  LODEMILL_FIELD(
      Machine, machine,
      "The speeds and memory that the `shape` is planned for; by default a typical cluster",
      Role::layout) = {};

  void check() const {
    using detail::fail;
    if (resume && checkpoint.empty()) fail("`resume` needs a `checkpoint`");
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
    if (!std::ranges::all_of(std::span(codebook.data(), codebook.rows() * codebook.cols()),
                             [](double value) { return std::abs(value) <= 1e100; }))
      fail("the values of the `codebook` must all be there, and at most 1e100");
  }
};

/// The report of `SelfOrganizingMap`. `losses` has each epoch's quantisation error, measured before
/// its updates.
struct SomReport : EpochReport {
  using Base = EpochReport;
  LODEMILL_FIELD(Shape, shape, "The process grid, as samples x units") = {};
  LODEMILL_FIELD(double, radius, "The initial neighbourhood radius") = 0;
  LODEMILL_FIELD(double, final_radius, "The final neighbourhood radius") = 0;
  std::vector<Label> units = {};  ///< The best matching unit of each of this rank's rows.
  LODEMILL_FIELD(double, quantisation_error,
                 "The mean distance from a row to its best unit in the finished map") = 0;
  LODEMILL_FIELD(double, topographic_error,
                 "The fraction of rows whose two best units are not neighbours") = 0;
  LODEMILL_FIELD(Index, own_units, "The number of units on this rank") = 0;
  LODEMILL_FIELD(Index, unit_updates, "The number of unit updates on this rank") = 0;
};

}  // namespace lodemill
