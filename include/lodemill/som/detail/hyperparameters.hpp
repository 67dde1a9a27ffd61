#pragma once

#include <algorithm>
#include <cmath>

#include "lodemill/som/options.hpp"

namespace lodemill::detail {

/// The map and its schedule, with what the options leave open filled in.
struct MapHyperparameters {
  Lattice lattice;
  Index epochs;
  double radius;
  double final_radius;
  Cooling cooling;

  /// A map has about 5 sqrt(rows) units, after Vesanto, and online training 100 steps for each. Its
  /// sides are as the deviations along the principal axes, whose ratio is `elongation`.
  MapHyperparameters(const SomOptions& options, Index rows, double elongation)
      : cooling{options.cooling} {
    const double units = std::min(5 * std::sqrt(static_cast<double>(rows)), 1e4);
    const Index side = std::max<Index>(
        2, std::llround(std::sqrt(units / (elongation < 16 ? std::max(elongation, 1.0) : 16))));
    const bool even = options.toroidal && options.grid == MapGrid::hexagonal;
    const MapSize size = options.map.value_or(
        MapSize{side + (even ? side % 2 : 0),
                std::max<Index>(side, std::llround(units / static_cast<double>(side)))});
    lattice = {size.rows, size.columns, options.grid, options.toroidal};
    epochs = options.epochs.value_or(
        options.mode == SomMode::batch
            ? 20
            : std::clamp<Index>(ceil_div(100 * lattice.units(), rows), 2, 1000));
    // A bubble below 1 would hold only the winner.
    const double scale = options.neighbourhood == Neighbourhood::bubble ? 2 : 1;
    const double usual =
        scale * std::max(1.0, static_cast<double>(std::max(size.rows, size.columns)) / 4);
    radius = options.radius.value_or(std::max(usual, options.final_radius.value_or(0)));
    // With more units than rows, a smaller radius would leave patches of equal units.
    const double spacing =
        std::sqrt(std::max(1.0, static_cast<double>(lattice.units()) / static_cast<double>(rows)));
    final_radius = options.final_radius.value_or(std::min(radius, scale * spacing / 2));
    if (options.mode == SomMode::batch && epochs == 1) final_radius = radius;
  }

  /// A value at one of so many steps, which goes from `first` at the first to `last` at the last.
  [[nodiscard]] double cooled(double first, double last, Index step, Index steps) const {
    if (step == 0) return first;
    if (step == steps - 1) return last;
    const double done = static_cast<double>(step) / static_cast<double>(steps - 1);
    return cooling == Cooling::linear ? first + (last - first) * done
                                      : first * std::pow(last / first, done);
  }
};

/// The seconds of a batch epoch that depend on the shape, on a usual machine, and far more if the
/// shape does not fit. Model parts each read all their data part's rows, and share the smoothing.
inline double map_cost(const Lattice& lattice, Index rows, Index width, Shape shape) {
  const double row_values = static_cast<double>(rows) * static_cast<double>(width + 2) / shape.data;
  const double unit_values =
      static_cast<double>(lattice.units()) * static_cast<double>(width + 1) / shape.model;
  const double bytes = 8 * row_values + 20 * unit_values;
  return (2 * row_values + unit_values * (10 + static_cast<double>(lattice.rows) / 4)) / 2e9 +
         std::max(0.0, bytes - 4e9);
}

}  // namespace lodemill::detail
