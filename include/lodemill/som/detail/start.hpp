#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "lodemill/core/eigen.hpp"
#include "lodemill/som/detail/columns.hpp"
#include "lodemill/som/detail/map_state.hpp"

namespace lodemill::detail {

using PrincipalAxes = std::array<Eigen::VectorXd, 2>;

/// The two main axes of the sample, each as long as the deviation along it, by power iteration.
/// Products of a matrix and a vector run on the calling thread, so all ranks get the same bits.
inline PrincipalAxes principal_axes(const MapColumns& columns) {
  const Index width = std::ssize(columns.means);
  const Index rows = std::ssize(columns.sample) / width;
  Eigen::MatrixXd sample = Eigen::Map<const Eigen::MatrixXd>{columns.sample.data(), width, rows};
  const double scale = rows > 0 ? sample.cwiseAbs().maxCoeff() : 0;
  if (scale > 0) sample /= scale;
  std::array<Eigen::VectorXd, 2> axes;
  Random random{sampling_seed, 0};
  for (Eigen::VectorXd& axis : axes) {
    axis.resize(width);
    for (double& value : axis) value = random.uniform(0, 1);
    Eigen::VectorXd along;
    for (int round = 0; round < 25; ++round) {
      along.noalias() = sample.transpose() * axis;
      axis.noalias() = sample * along;
      axis.normalize();
    }
    along.noalias() = sample.transpose() * axis;
    sample.noalias() -= axis * along.transpose();
    axis *= scale * along.norm() / std::sqrt(static_cast<double>(std::max<Index>(rows, 1)));
  }
  return axes;
}

/// Lays the map flat on the two axes, with its longer side along the first.
inline void start_from_components(MapState& map, const MapColumns& columns, PrincipalAxes axes) {
  const Lattice& lattice = map.lattice;
  if (lattice.rows > lattice.columns) std::swap(axes[0], axes[1]);
  const auto position = [](double place, Index size) {
    return 3 * (place + 0.5) / static_cast<double>(size) - 1.5;
  };
  map.share.for_each([&](Index place, Index unit) {
    const Index row = unit / lattice.columns;
    const double across =
        position(static_cast<double>(unit % lattice.columns) + lattice.shift(row), lattice.columns);
    const double down = position(static_cast<double>(row), lattice.rows);
    for (Index i = 0; i < map.width; ++i)
      map.vector_at(place)[i] =
          std::fma(across, axes[0][i], std::fma(down, axes[1][i], columns.means[i]));
  });
}

/// Gives each unit a random row, with means for its missing values. Collective.
inline void start_from_samples(MapState& map, const MapColumns& columns, std::uint64_t seed) {
  map.share.for_each([&](Index place, Index unit) {
    const Index row = Random{seed, unit}.below(map.total_rows);
    for (Index i = 0; i < map.width && map.held.contains(row); ++i) {
      const double value = map.row_at(row - map.held.begin)[i];
      map.vector_at(place)[i] = std::isnan(value) ? columns.means[i] : value + 0.0;
    }
  });
  all_reduce<Sum>(map.grid.across_data(), map.units);
}

inline void start_from_codebook(MapState& map, const MapColumns& columns,
                                const RowMatrix& codebook) {
  if (codebook.cols() != map.width)
    fail("the `codebook` has ", codebook.cols(), " columns, but the rows have ", map.width);
  map.share.for_each([&](Index place, Index unit) {
    for (Index i = 0; i < map.width; ++i)
      map.vector_at(place)[i] = codebook(unit, i) * columns.scales[i];
  });
}

}  // namespace lodemill::detail
