// Boosting's losses and gradients. Each loop takes a multiple of 64 rows, so that no row is left to
// scalar code, which might round differently.

/// Writes the probabilities of `count` rows, and minus the logarithm of that of each row's class.
/// Scores and probabilities have a run of `stride` rows for each output. One output is the
/// log-odds of class 1.
inline void class_losses(const double* scores, Index outputs, Index stride,
                         const std::uint16_t* classes, Index count, float* probabilities,
                         double* losses) {
  using S = Simd<float>;
  constexpr Index block = 64;
  for (Index first = 0; first < count; first += block) {
    std::array<float, block> top;
    std::array<float, block> own;  // The score of the row's class, less the top one.
    std::array<float, block> totals;
    const auto score = [&](Index k, Index i) {
      return static_cast<float>(scores[k * stride + first + i]);
    };
    for (Index i = 0; i < block; ++i) top[i] = outputs == 1 ? 0 : score(0, i);
    for (Index k = 0; k < outputs; ++k) {
      for (Index i = 0; i < block; ++i) top[i] = std::max(top[i], score(k, i));
    }
    for (Index i = 0; i < block; ++i) own[i] = -top[i];
    for (Index i = 0; i < block; i += S::lanes)
      S::store(&totals[i], outputs == 1 ? exp_of<float>(S::max(S::load(&own[i]), S::all(-60)))
                                        : Vector<float>{});
    for (Index k = 0; k < outputs; ++k) {
      float* const out = probabilities + k * stride + first;
      const auto index = static_cast<std::uint16_t>(outputs == 1 ? 1 : k);
      std::array<float, block> gaps;
      for (Index i = 0; i < block; ++i) gaps[i] = score(k, i) - top[i];
      for (Index i = 0; i < block; ++i) own[i] = classes[first + i] == index ? gaps[i] : own[i];
      for (Index i = 0; i < block; i += S::lanes) {
        const auto power = exp_of<float>(S::max(S::load(&gaps[i]), S::all(-60)));
        S::store(out + i, power);
        S::store(&totals[i], S::load(&totals[i]) + power);
      }
    }
    for (Index i = 0; i < block; i += S::lanes) {
      const auto total = S::load(&totals[i]);
      const auto inverse = 1 / total;
      for (Index k = 0; k < outputs; ++k) {
        float* const out = probabilities + k * stride + first + i;
        S::store(out, S::load(out) * inverse);
      }
      S::store(&own[i], log_of<float>(total) - S::load(&own[i]));
    }
    for (Index i = 0; i < block; ++i) losses[first + i] = own[i];
  }
}

/// Packs the words of `count` rows. `derivatives(i, gradient, hessian)` sets a row's negative
/// gradient and its Hessian, scaled. Each is rounded up or down at random, so that small ones are
/// right on average. The rounding of row i is a hash of `salt + i`.
template <class Derivatives>
[[gnu::flatten]] void pack_words(Derivatives derivatives, const float* weights, Index count,
                                 std::uint32_t salt, int shift, Index* __restrict words) {
  for (Index first = 0; first < count; first += 64) {
    std::array<double, 64> gradients;
    std::array<double, 64> hessians;
    std::array<double, 64> noises;
    for (Index i = 0; i < 64; ++i) derivatives(first + i, gradients[i], hessians[i]);
    for (Index i = 0; weights != nullptr && i < 64; ++i) {
      gradients[i] *= weights[first + i];
      hessians[i] *= weights[first + i];
    }
    for (std::uint32_t i = 0, start = salt + static_cast<std::uint32_t>(first); i < 64; ++i) {
      const std::uint32_t hash = (start + i) * 0x9e3779b1U;
      noises[i] = static_cast<std::int32_t>((hash ^ hash >> 15U) * 0x85ebca6bU | 1U) * 0x1p-32;
    }
    for (Index i = 0; i < 64; ++i)
      words[first + i] =
          (to_fixed(gradients[i] + noises[i]) << shift) + to_fixed(hessians[i] + noises[i]);
  }
}
