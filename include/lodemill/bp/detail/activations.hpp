#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "lodemill/bp/model.hpp"
#include "lodemill/core/eigen.hpp"
#include "lodemill/kernels/detail/padded_matrix.hpp"

namespace lodemill::detail {

template <class T>
using ArrayView = Eigen::Map<Eigen::Array<T, Eigen::Dynamic, 1>>;

// The functions below work on a row of a `PaddedMatrix` with its padding, so that no vector has a
// scalar tail. What they leave in the padding of values is never read, and that of deltas stays
// zero.

/// Turns sums into probabilities, and returns the logarithm of their divisor.
template <class T>
T softmax(T* row, Index width) {
  ArrayView<T> values{row, PaddedMatrix<T>::padded(width)};
  const T highest = *std::max_element(row, row + width);
  values =
      (values - highest).max(T{-40}).min(T{0}).exp();  // Less would give slow, subnormal deltas.
  const T total = values.head(width).sum();
  values *= 1 / total;
  return highest + std::log(total);
}

template <class T>
void activate(Activation activation, T* row, Index width) {
  ArrayView<T> values{row, PaddedMatrix<T>::padded(width)};
  if (activation == Activation::relu) values = values.max(T{0});
  if (activation == Activation::sigmoid) values = (1 + (-values).min(T{40}).exp()).inverse();
  if (activation == Activation::tanh) values = values.tanh();
  if (activation == Activation::softmax) softmax(row, width);
}

/// Turns the loss's slope by each output into its slope by each sum.
template <class T>
void differentiate(Activation activation, const T* outputs, T* deltas, Index width) {
  const auto scale = [&](auto slope) {
    for (Index i = 0; i < PaddedMatrix<T>::padded(width); ++i) deltas[i] *= slope(outputs[i]);
  };
  if (activation == Activation::relu) {
    for (Index i = 0; i < PaddedMatrix<T>::padded(width); ++i)
      deltas[i] = outputs[i] > 0 ? deltas[i] : 0;
  }
  if (activation == Activation::sigmoid) scale([](T y) { return y * (1 - y); });
  if (activation == Activation::tanh) scale([](T y) { return 1 - y * y; });
  if (activation == Activation::softmax) {
    const T mean = std::inner_product(outputs, outputs + width, deltas, T{0});
    for (Index i = 0; i < width; ++i) deltas[i] = outputs[i] * (deltas[i] - mean);
  }
}

/// The last layer's activation and the loss.
struct Output {
  Activation activation;
  NetworkLoss loss;
  Index width;

  /// Takes a row's `sums`, and its targets in `deltas`. Returns its loss, and leaves in `deltas`
  /// `weight` times the slope of that by each sum.
  template <class T>
  T loss_and_deltas(T* sums, T* deltas, T weight) const {
    ArrayView<T> values{sums, PaddedMatrix<T>::padded(width)};
    ArrayView<T> targets{deltas, values.size()};
    T total = 0;
    if (loss == NetworkLoss::squared_error) {
      activate(activation, sums, width);
    } else if (total = -(values * targets).sum(); activation == Activation::softmax) {
      total += softmax(sums, width);
    } else {
      // The sum of log(1 + exp(z)). Each column of padding has z = 0.
      total += (values.max(T{0}) + (1 + (-values.abs()).max(T{-40}).exp()).log()).sum() -
               static_cast<T>(values.size() - width) * std::numbers::ln2_v<T>;
      activate(activation, sums, width);
    }
    std::fill(sums + width, sums + values.size(), T{0});
    targets = values - targets;
    if (loss == NetworkLoss::squared_error) {
      total = targets.square().sum() / 2;
      differentiate(activation, sums, deltas, width);
    }
    targets *= weight;
    return total;
  }
};

}  // namespace lodemill::detail
