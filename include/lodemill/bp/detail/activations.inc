// Activations, their derivatives and the losses. Rows must be padded to whole SIMD vectors. The
// padding of values is never read, and that of deltas stays zero.

/// Turns logits into probabilities in place. Their log-sum-exp is the first result plus the log of
/// the second.
template <class T>
[[gnu::always_inline]] inline std::pair<T, T> softmax(T* row, Index width) {
  using S = Simd<T>;
  T highest = row[0];
  for (Index i = 1; i < width; ++i) highest = row[i] > highest ? row[i] : highest;
  Vector<T> sums{};
  for (Index i = 0; i < width; i += S::lanes) {
    // A lower bound than -40 would give slow, subnormal deltas.
    const auto powers = S::first(
        width - i, exp_of<T>(S::min(S::all(0), S::max(S::all(-40), S::load(row + i) - highest))));
    S::store(row + i, powers);
    sums += powers;
  }
  const T total = S::sum(sums);
  for (Index i = 0; i < width; i += S::lanes) S::store(row + i, S::load(row + i) * (1 / total));
  return {highest, total};
}

/// GELU or SiLU. Their derivatives go to `slopes`, unless that is null.
template <class T>
void activate_gated(Activation activation, Strided<T> values, Index rows, Index width,
                    Strided<T> slopes) {
  using S = Simd<T>;
  // Beyond this a gate is within 1e-17 of 0 or 1, and a lower one would give subnormal deltas.
  const T limit = activation == Activation::gelu ? 9 : 40;
  for (Index row = 0; row < rows; ++row) {
    for (Index i = 0; i < width; i += S::lanes) {
      const auto z = S::max(S::all(-limit), S::load(values[row] + i));
      const auto bounded = S::min(S::all(limit), z);
      Vector<T> gate;
      Vector<T> gate_slope;
      if (activation == Activation::gelu) {
        gate = normal_cdf_of<T>(bounded, gate_slope);
      } else {
        gate = 1 / (1 + exp_of<T>(-bounded));
        gate_slope = gate * (1 - gate);
      }
      S::store(values[row] + i, z * gate);
      if (slopes.data != nullptr) S::store(slopes[row] + i, gate + bounded * gate_slope);
    }
  }
}

/// See `activate_gated` for the `slopes`.
template <class T>
void activate(Activation activation, Strided<T> values, Index rows, Index width,
              Strided<T> slopes) {
  using S = Simd<T>;
  if (is_gated(activation)) return activate_gated(activation, values, rows, width, slopes);
  for (Index row = 0; row < rows && activation == Activation::softmax; ++row)
    softmax(values[row], width);
  for (Index i = 0; i < width; i += S::lanes) {
    const Strided<T> own = values.from(0, i);
    for (Index row = 0; row < rows && activation == Activation::relu; ++row)
      S::store(own[row], S::max(S::all(0), S::load(own[row])));
    for (Index row = 0; row < rows && activation == Activation::tanh; ++row)
      S::store(own[row], tanh_of<T>(S::load(own[row])));
    for (Index row = 0; row < rows && activation == Activation::sigmoid; ++row)
      S::store(own[row],
               1 / (1 + exp_of<T>(S::min(S::all(40), S::max(S::all(-40), -S::load(own[row]))))));
  }
}

/// The chain rule through an activation: turns `deltas` from dL/dy into dL/dz, where y = f(z).
/// `outputs` are the y, or for a gated activation its slopes.
template <class T>
void differentiate(Activation activation, Strided<const T> outputs, Strided<T> deltas, Index rows,
                   Index width) {
  using S = Simd<T>;
  for (Index row = 0; row < rows && activation != Activation::linear; ++row) {
    T* const own = deltas[row];
    const T mean = activation == Activation::softmax
                       ? std::inner_product(own, own + width, outputs[row], T{0})
                       : 0;
    for (Index i = 0; i < width; i += S::lanes) {
      const auto y = S::load(outputs[row] + i);
      const auto delta = S::load(own + i);
      S::store(own + i, is_gated(activation)                ? delta * y
                        : activation == Activation::relu    ? (y > 0 ? delta : Vector<T>{})
                        : activation == Activation::tanh    ? delta * (1 - y * y)
                        : activation == Activation::sigmoid ? delta * (y * (1 - y))
                                                            : y * (delta - mean));
    }
  }
}

/// On entry `sums` has the last layer's pre-activations z, and `deltas` the targets. Returns the
/// total loss L, with the `row_weights`, and leaves `weight` * dL/dz in `deltas`.
template <class T>
double loss_and_deltas(Output output, Strided<T> sums, Strided<T> deltas,
                       std::span<const T> row_weights, T weight) {
  using S = Simd<T>;
  const Index rows = std::ssize(row_weights);
  const Index width = output.width;
  const bool squared = output.loss == NetworkLoss::squared_error;
  const bool is_softmax = !squared && output.activation == Activation::softmax;
  double total = 0;
  for (Index row = 0; row < rows; ++row) {
    Vector<T> terms{};
    for (Index i = 0; i < width && !squared; i += S::lanes) {
      const auto z = S::load(sums[row] + i);
      terms -= z * S::load(deltas[row] + i);
      // The cross-entropy of a sigmoid has the term log(1 + exp(z)).
      if (!is_softmax)
        terms +=
            S::first(width - i, S::max(S::all(0), z) +
                                    log_of<T>(1 + exp_of<T>(S::max(S::all(-40), S::min(z, -z)))));
    }
    if (is_softmax) {
      const auto [highest, powers] = softmax(sums[row], width);
      total += row_weights[row] * (highest + std::log(powers));
    } else {
      activate<T>(output.activation, sums.from(row, 0), 1, width, {});
    }
    for (Index i = 0; i < width; i += S::lanes) {
      const auto y = S::first(width - i, S::load(sums[row] + i));
      const auto error = y - S::load(deltas[row] + i);
      if (squared) terms += error * error / 2;
      S::store(sums[row] + i, y);
      S::store(deltas[row] + i, error * (weight * row_weights[row]));
    }
    total += row_weights[row] * S::sum(terms);
  }
  if (squared) differentiate<T>(output.activation, sums, deltas, rows, width);
  return total;
}
