#pragma once

#include "lodemill/core/eigen.hpp"
#include "lodemill/som/detail/map_state.hpp"
#include "lodemill/training/detail/column_summary.hpp"

namespace lodemill::detail {

using PrincipalAxes = std::array<Eigen::VectorXd, 2>;

inline std::vector<double> scaled_means(const DataSummary& summary,
                                        const Preprocessor& preprocessor) {
  std::vector<double> means;
  for (const ColumnSummary& column : summary.columns)
    means.push_back(preprocessor.number(std::ssize(means), column.mean));
  return means;
}

/// The first two principal components of the sample, scaled by their standard deviations, by power
/// iteration. Matrix-vector products are single-threaded, so all ranks get the same bits.
inline PrincipalAxes principal_axes(const DataSummary& summary, const Preprocessor& preprocessor) {
  const Index width = preprocessor.inputs();
  const Index rows = std::ssize(summary.sample) / width;
  Eigen::MatrixXd sample = Eigen::Map<const Eigen::MatrixXd>{summary.sample.data(), width, rows};
  const auto means = scaled_means(summary, preprocessor);
  for (Index row = 0; row < rows; ++row) {
    for (Index i = 0; i < width; ++i)
      sample(i, row) =
          std::isnan(sample(i, row)) ? 0 : preprocessor.number(i, sample(i, row)) - means[i];
  }
  const double scale = rows > 0 ? sample.cwiseAbs().maxCoeff() : 0;
  if (scale > 0) sample /= scale;
  PrincipalAxes axes;
  Random random{sampling_seed, 0};
  for (Eigen::VectorXd& axis : axes) {
    axis.resize(width);
    for (double& value : axis) value = random.uniform(0, 1);
    Eigen::VectorXd scores;
    for (int round = 0; round < 25; ++round) {
      scores.noalias() = sample.transpose() * axis;
      axis.noalias() = sample * scores;
      axis.normalize();
    }
    scores.noalias() = sample.transpose() * axis;
    sample.noalias() -= axis * scores.transpose();
    axis *= scale * scores.norm() / std::sqrt(static_cast<double>(std::max<Index>(rows, 1)));
  }
  return axes;
}

/// Linear initialisation: spreads the map over both `axes`, its longer side along the first.
inline void start_from_components(MapState& map, std::span<const double> means,
                                  PrincipalAxes axes) {
  const Lattice& lattice = map.lattice;
  if (lattice.rows > lattice.columns) std::swap(axes[0], axes[1]);
  const auto position = [](double coordinate, Index size) {
    return 3 * (coordinate + 0.5) / static_cast<double>(size) - 1.5;
  };
  map.share.for_each([&](Index index, Index unit) {
    const Index row = unit / lattice.columns;
    const double across =
        position(static_cast<double>(unit % lattice.columns) + lattice.shift(row), lattice.columns);
    const double down = position(static_cast<double>(row), lattice.rows);
    for (Index i = 0; i < map.width; ++i)
      map.vector_at(index)[i] = std::fma(across, axes[0][i], std::fma(down, axes[1][i], means[i]));
  });
}

/// Gives each unit a random row, with means for its missing values. Collective.
inline void start_from_samples(MapState& map, std::span<const double> means, std::uint64_t seed) {
  std::vector<double> buffer(map.width);
  map.share.for_each([&](Index index, Index unit) {
    const Index row = Random{seed, unit}.below(map.total_rows);
    if (!map.held.contains(row)) return;
    const double* const values = map.row_at(row - map.held.begin, buffer.data());
    for (Index i = 0; i < map.width; ++i)
      map.vector_at(index)[i] = std::isnan(values[i]) ? means[i] : values[i];
  });
  all_reduce<Sum>(map.grid.across_data(), map.units);
}

inline void start_from_codebook(MapState& map, const Preprocessor& preprocessor,
                                const RowMatrix& codebook) {
  if (codebook.cols() != map.width)
    fail("the `codebook` has ", codebook.cols(), " columns, but the rows have ", map.width);
  map.share.for_each([&](Index index, Index unit) {
    for (Index i = 0; i < map.width; ++i)
      map.vector_at(index)[i] = preprocessor.number(i, codebook(unit, i));
  });
}

}  // namespace lodemill::detail
