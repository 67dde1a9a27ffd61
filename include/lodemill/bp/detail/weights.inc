// Sparse and transposed products with a layer's weights, and the optimiser's update.

/// Sparse `rows` times a layer's weights.
template <class T>
void multiply_sparse(std::span<const std::span<const SparseValue<T>>> rows, Panels<T> weights,
                     Strided<T> sums) {
  using S = Simd<T>;
  constexpr Index vectors = panel_width<T> / S::lanes;
  for (Index row = 0; row < std::ssize(rows); ++row) {
    for (Index output = 0; output < weights.outputs; output += panel_width<T>) {
      std::array<Vector<T>, vectors> own{};
      for (const auto [input, value] : rows[row]) {
#pragma GCC unroll 8
        for (Index i = 0; i < vectors; ++i)
          own[i] += value * S::load(weights.row(input, output) + i * S::lanes);
      }
#pragma GCC unroll 8
      for (Index i = 0; i < vectors; ++i) S::store(sums[row] + output + i * S::lanes, own[i]);
    }
  }
}

/// Adds `value` times the weights of one `input` to padded `sums`.
template <class T>
void add_weights(Panels<T> weights, Index input, T value, T* sums) {
  using S = Simd<T>;
  for (Index output = 0; output < weights.outputs; output += panel_width<T>) {
    for (Index i = 0; i < panel_width<T>; i += S::lanes)
      S::store(sums + output + i, add_product<false>(S::load(sums + output + i), value,
                                                     S::load(weights.row(input, output) + i)));
  }
}

/// Adds the outer product of each sparse row and its `deltas` to the first `panels` panels of
/// `gradient`, which have `depth` rows each.
template <class T>
void add_outer_products(std::span<const std::span<const SparseValue<T>>> rows,
                        Strided<const T> deltas, Index panels, Index depth, T* gradient) {
  using S = Simd<T>;
  constexpr Index vectors = panel_width<T> / S::lanes;
  for (Index row = 0; row < std::ssize(rows); ++row) {
    for (Index panel = 0; panel < panels; ++panel) {
      std::array<Vector<T>, vectors> delta;
#pragma GCC unroll 8
      for (Index i = 0; i < vectors; ++i)
        delta[i] = S::load(deltas[row] + panel * panel_width<T> + i * S::lanes);
      for (const auto [input, value] : rows[row]) {
        T* const own = gradient + (panel * depth + input) * panel_width<T>;
#pragma GCC unroll 8
        for (Index i = 0; i < vectors; ++i)
          S::store(own + i * S::lanes, S::load(own + i * S::lanes) + value * delta[i]);
      }
    }
  }
}

/// The dot product of one row of padded `deltas` with the weights of each input.
template <class T>
void multiply_row_by_transposed(const T* deltas, Panels<T> weights, T* result) {
  using S = Simd<T>;
  for (Index input = 0; input < weights.inputs; ++input) {
    Vector<T> sums{};
    for (Index output = 0; output < weights.outputs; output += 2 * S::lanes) {
      const Index within = output & (panel_width<T> - 1);
      const T* const own = weights.row(input, output - within) + within;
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
  T* const transposed = ensure_size(scratch, (weights.outputs + panel) * panel);
  for (Index first = 0; first < weights.inputs; first += panel) {
    const Index count = std::min(panel, weights.inputs - first);
    if (count < panel) std::fill_n(transposed, weights.outputs * panel, T{0});
    for (Index output = 0; output < weights.outputs; output += panel) {
      const T* const block = weights.row(first, output);
      for (Index i = 0; i < count; ++i) {
        for (Index j = 0; j < std::min(panel, weights.outputs - output); ++j)
          transposed[(output + j) * panel + i] = block[i * panel + j];
      }
    }
    multiply_panel<T>(rows, weights.outputs, count, deltas, {transposed, panel},
                      result.from(0, first), false, {});
  }
}

/// Updates `count` weights by plain SGD, momentum or Adam, for 0, 1 or 2 `moments`. `state`
/// interleaves the moments by panel rows.
template <class T>
void descend(Step<T> step, Index moments, Index count, const T* gradients, T* state, T* weights) {
  using S = Simd<T>;
  constexpr Index panel = panel_width<T>;
  // `tiny` keeps the moments of an idle weight from decaying to slow subnormal numbers.
  constexpr auto tiny = static_cast<T>(1e-20);
  const T gradient_weight = moments == 2 ? 1 - step.momentum : 1;
  for (Index row = 0; row < count; row += panel, state += moments * panel) {
#pragma GCC unroll 2
    for (Index i = 0; i < panel; i += S::lanes) {
      const auto gradient =
          S::load(gradients + row + i) + step.penalty * S::load(weights + row + i);
      auto move = gradient;
      if (moments > 0)
        S::store(state + i,
                 move = step.momentum * S::load(state + i) + (gradient_weight * gradient + tiny));
      if (moments == 2) {
        const auto second =
            static_cast<T>(second_decay) * S::load(state + panel + i) +
            (static_cast<T>(1 - second_decay) * gradient * gradient + static_cast<T>(1e-30));
        S::store(state + panel + i, second);
        move /= square_root<T>(second) + step.epsilon;
      }
      S::store(weights + row + i, S::load(weights + row + i) * step.shrink - step.rate * move);
    }
  }
}
