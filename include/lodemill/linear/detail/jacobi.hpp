#pragma once

#include "lodemill/kernels/detail/vectors.hpp"

namespace lodemill::detail {

/// A matrix, as its columns.
using Columns = std::vector<std::vector<double>>;

/// The Cholesky factor of the Gram matrix of `columns`, with a ridge that keeps it regular.
inline Columns gram_factor(std::span<const std::vector<double>> columns) {
  const Index size = std::ssize(columns);
  Columns factor(size, std::vector<double>(size));
  for (Index j = 0; j < size; ++j) {
    auto& own = factor[j];
    for (Index i = j; i < size; ++i) own[i] = dot(columns[i], columns[j]);
    const double ridge = 1e-14 * own[j] + 1e-100;
    for (Index k = 0; k < j; ++k)
      add_scaled(std::span{factor[k]}.subspan(j), -factor[k][j], &own[j]);
    const bool independent = own[j] > ridge;
    const double pivot = std::sqrt(std::max(own[j], ridge));
    for (double& value : own) value = independent ? value / pivot : 0;
    own[j] = pivot;
  }
  return factor;
}

/// The eigenvectors of L L^T, by one-sided Jacobi rotations of the columns of L (Veselic and Hari,
/// 1989). Unlike the QR algorithm, this resolves rows of L whose sizes differ by any factor.
inline Columns eigenvectors(Columns factor) {
  const Index size = std::ssize(factor);
  std::vector<double> norms(size);
  const auto times = [&, kernel = LODEMILL_KERNEL(dot<double, double>)](Index p, Index q) {
    return kernel(factor[p].data(), factor[q].data(), size);
  };
  const auto orthogonalise = [&](Index p, Index q) {
    const double product = times(p, q);
    if (product * product <= 1e-27 * norms[p] * norms[q]) return false;
    const double cotangent = (norms[q] - norms[p]) / (2 * product);
    const double tangent = std::copysign(1.0, cotangent) /
                           (std::abs(cotangent) + std::sqrt(1 + cotangent * cotangent));
    const double cosine = 1 / std::sqrt(1 + tangent * tangent);
    vectorized([a = factor[p].data(), b = factor[q].data(), size, cosine, tangent] {
      for (Index i = 0; i < size; ++i)
        a[i] = cosine * (a[i] - tangent * std::exchange(b[i], cosine * (b[i] + tangent * a[i])));
    });
    // A norm is updated unless that would cancel most of its digits.
    const double moved = tangent * product;
    norms[p] = 2 * moved < norms[p] ? norms[p] - moved : times(p, p);
    norms[q] = -2 * moved < norms[q] ? norms[q] + moved : times(q, q);
    return true;
  };
  for (Index p = 0; p < size; ++p) norms[p] = dot(factor[p], factor[p]);
  bool rotated = true;
  for (int sweep = 0; sweep < 40 && std::exchange(rotated, false); ++sweep) {
    for (Index p = 0; p < size; ++p) {
      for (Index q = p + 1; q < size; ++q) rotated = orthogonalise(p, q) || rotated;
    }
  }
  for (Index p = 0; p < size; ++p) {
    const double length = std::sqrt(times(p, p));
    for (double& value : factor[p]) value /= length;
  }
  return factor;
}

}  // namespace lodemill::detail
