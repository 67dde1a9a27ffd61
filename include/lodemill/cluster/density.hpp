#pragma once

#include "lodemill/cluster/detail/periods.hpp"
#include "lodemill/cluster/sparse_grid.hpp"
#include "lodemill/data/features.hpp"

namespace lodemill {

/// The values of one column that map to 0 and to 1 of a `Density`'s unit cube.
struct Bounds {
  double low = 0;
  double high = 1;

  [[nodiscard]] double to_unit(double value) const { return (value - low) / (high - low); }
  [[nodiscard]] bool is_valid() const { return low < high && std::isfinite(high - low); }

  friend bool operator==(Bounds, Bounds) = default;
};

namespace detail {

/// The indices of the columns that are not constant.
inline std::vector<Index> varying(std::span<const Bounds> bounds) {
  std::vector<Index> columns;
  for (Index column = 0; column < std::ssize(bounds); ++column) {
    if (bounds[column].is_valid()) columns.push_back(column);
  }
  return columns;
}

}  // namespace detail

/// A density on a sparse grid. A plain value: it needs no MPI, and threads may share one.
///
/// It takes points in the data's units, and gives the density on the unit cube that `bounds` map
/// them to; divide by `volume()` for one in the data's units. It is zero outside the bounds. Being
/// a least-squares fit, it can dip below zero where there are few points. A constant column
/// has equal bounds, and the density does not depend on it. In a periodic box it is the sum over a
/// point's images within the bounds, and so repeats with the box.
class Density {
 public:
  Density() = default;

  LODEMILL_API Density(std::vector<Bounds> bounds, int level, std::vector<double> coefficients,
                       std::vector<double> periodic = {});

  /// The density at each row of `x`.
  [[nodiscard]] LODEMILL_API std::vector<double> operator()(const Features& x,
                                                            int threads = 1) const;

  /// The marginal density of some distinct `columns`, which it takes in ascending order.
  [[nodiscard]] LODEMILL_API Density marginal(std::vector<Index> columns) const;

  [[nodiscard]] int level() const { return grid_.level(); }
  [[nodiscard]] Index grid_points() const { return grid_.size(); }
  [[nodiscard]] std::span<const double> coefficients() const { return coefficients_; }
  [[nodiscard]] std::span<const Bounds> bounds() const { return bounds_; }

  [[nodiscard]] const detail::Periods& periods() const { return periods_; }

  [[nodiscard]] double volume() const {
    double product = 1;
    for (const auto [low, high] : bounds_) product *= low < high ? high - low : 1;
    return product;
  }

  friend bool operator==(const Density& a, const Density& b) {
    return a.bounds_ == b.bounds_ && a.coefficients_ == b.coefficients_ && a.periods_ == b.periods_;
  }

 private:
  std::vector<Bounds> bounds_;
  std::vector<double> coefficients_;
  std::vector<Index> columns_;  // The column of each grid dimension.
  detail::Periods periods_;
  detail::SparseGrid grid_;
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/cluster/detail/density_impl.hpp"
#endif
