#pragma once

#include <array>
#include <cmath>
#include <lodemill/som.hpp>

#include "support/support.hpp"

/// Normal rows, of which a share `gaps` of the values is missing. A row depends on its number
/// alone.
inline Eigen::MatrixXd map_rows(lm::Range rows, Index width, double offset = 0, double gaps = 0,
                                std::uint64_t seed = 3) {
  Eigen::MatrixXd x(rows.size(), width);
  for (Index i = 0; i < rows.size(); ++i) {
    lm::Random random{seed, rows.begin + i};
    for (double& value : x.row(i))
      value = random.uniform() < gaps ? std::nan("") : offset + random.normal();
  }
  return x;
}

inline lm::RowMatrix to_rows(const Eigen::MatrixXd& matrix) {
  lm::RowMatrix rows{matrix.rows(), matrix.cols()};
  for (Index row = 0; row < matrix.rows(); ++row)
    std::ranges::copy(matrix.row(row), rows.row(row).begin());
  return rows;
}

/// Each grid, flat and toroidal, with each neighbourhood, on a map that is not square.
inline std::vector<lm::SomOptions> every_kind_of_map() {
  std::vector<lm::SomOptions> all;
  for (const auto grid : {lm::MapGrid::rectangular, lm::MapGrid::hexagonal}) {
    for (const bool toroidal : {false, true}) {
      for (const auto neighbourhood : {lm::Neighbourhood::gaussian, lm::Neighbourhood::bubble})
        all.push_back({.map = lm::MapSize{6, 11},
                       .grid = grid,
                       .toroidal = toroidal,
                       .neighbourhood = neighbourhood});
    }
  }
  return all;
}
