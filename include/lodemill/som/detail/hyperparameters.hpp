#pragma once

#include "lodemill/kernels/math.hpp"
#include "lodemill/som/options.hpp"

namespace lodemill::detail {

/// The lattice and the training schedule, with defaults chosen from the data.
struct MapHyperparameters {
  Lattice lattice;
  Index epochs;
  double radius;
  double final_radius;
  Cooling cooling;

  /// By default a map has about 5 sqrt(rows) units, after Vesanto, and online training 100 steps
  /// per unit. Its aspect ratio is `elongation`, that of the principal standard deviations.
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

  /// Interpolates from `first` at step 0 to `last` at step `steps` - 1.
  [[nodiscard]] double decayed(double first, double last, Index step, Index steps) const {
    if (step == 0) return first;
    if (step == steps - 1) return last;
    const double done = static_cast<double>(step) / static_cast<double>(steps - 1);
    return cooling == Cooling::linear ? first + (last - first) * done
                                      : first * portable::pow(last / first, done);
  }
};

/// The part of a batch epoch's cost that depends on the shape. Each model part reads all of its
/// data part's rows, the parts share the smoothing, and they agree on each row's winner.
inline ShapePlan plan_map(const Machine& machine, const Lattice& lattice, Index all_rows,
                          Index width, Shape shape) {
  const double rows = static_cast<double>(all_rows) / shape.data;
  const double row_values = rows * static_cast<double>(width + 2);
  const double unit_values =
      static_cast<double>(lattice.units()) * static_cast<double>(width + 1) / shape.model;
  // A pass over a value takes about as long as moving 30 bytes.
  const double passes = 2 * row_values + unit_values * (10 + static_cast<double>(lattice.rows) / 4);
  return {shape,
          machine.seconds(0, 30 * passes) + machine.all_reduce_seconds(16 * rows, shape.model),
          8 * row_values + 20 * unit_values};
}

}  // namespace lodemill::detail
