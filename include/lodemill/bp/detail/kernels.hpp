#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "lodemill/core/buffer.hpp"
#include "lodemill/kernels/detail/product.hpp"

namespace lodemill::detail {

/// One input of a sparse row.
template <class T>
struct Input {
  std::int32_t place;
  T value;
};

/// A sparse row times one panel of weights.
template <class T>
void multiply_sparse(std::span<const Input<T>> row, const T* weights, T* sums) {
  using S = Simd<T>;
  typename S::Vector left{};
  typename S::Vector right{};
  for (const auto [place, value] : row) {
    left += value * S::load(weights + place * panel_width<T>);
    right += value * S::load(weights + place * panel_width<T> + S::lanes);
  }
  S::store(sums, left);
  S::store(sums + S::lanes, right);
}

/// Adds a sparse row times one panel's `deltas` to that panel of `gradient`.
template <class T>
void add_outer_product(std::span<const Input<T>> row, const T* deltas, T* gradient) {
  using S = Simd<T>;
  const auto left = S::load(deltas);
  const auto right = S::load(deltas + S::lanes);
  for (const auto [place, value] : row) {
    T* const own = gradient + place * panel_width<T>;
    S::store(own, S::load(own) + value * left);
    S::store(own + S::lanes, S::load(own + S::lanes) + value * right);
  }
}

/// A layer's weights in panels, each of which ends with a row of biases.
template <class T>
struct Panels {
  const T* data;
  Index inputs;
  Index outputs;

  /// The weights from an input to the panel that starts at `output`.
  [[nodiscard]] const T* row(Index input, Index output) const {
    return data + output * (inputs + 1) + input * panel_width<T>;
  }
};

/// The dot product of one row of padded `deltas` with the weights of each input.
template <class T>
void multiply_row_by_transposed(const T* deltas, Panels<T> weights, T* result) {
  using S = Simd<T>;
  for (Index input = 0; input < weights.inputs; ++input) {
    typename S::Vector sums{};
    for (Index output = 0; output < weights.outputs; output += panel_width<T>) {
      const T* const own = weights.row(input, output);
      sums += S::load(deltas + output) * S::load(own) +
              S::load(deltas + output + S::lanes) * S::load(own + S::lanes);
    }
    result[input] = S::sum(sums);
  }
}

/// `rows` of `deltas` times the transposed weights. For more than a few rows, it pays to transpose
/// a panel at a time into `scratch`.
template <class T>
void multiply_by_transposed(Index rows, Factor<T> deltas, Panels<T> weights, Strided<T> result,
                            Buffer<T>& scratch) {
  constexpr Index panel = panel_width<T>;
  if (rows < tile_rows) {
    for (Index row = 0; row < rows; ++row)
      multiply_row_by_transposed(deltas.from(row, 0).data, weights, result[row]);
    return;
  }
  T* const turned = room_for(scratch, (weights.outputs + panel) * panel);
  for (Index first = 0; first < weights.inputs; first += panel) {
    const Index count = std::min(panel, weights.inputs - first);
    if (count < panel) std::fill_n(turned, weights.outputs * panel, T{0});
    for (Index output = 0; output < weights.outputs; output += panel) {
      const T* const block = weights.row(first, output);
      for (Index i = 0; i < count; ++i) {
        for (Index j = 0; j < panel; ++j) turned[(output + j) * panel + i] = block[i * panel + j];
      }
    }
    multiply_panel<T>(rows, weights.outputs, deltas, {turned, panel}, result.from(0, first), false);
  }
}

}  // namespace lodemill::detail
