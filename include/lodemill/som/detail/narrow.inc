/// Picks the nearest units of short rows on a small map. Each SIMD lane compares one row with all
/// units in floats, so there is no work between lanes, and no branch.
class NarrowSearch {
 public:
  static constexpr Index max_width = 32;
  static constexpr Index block = 2 * Simd<float>::lanes;

  /// A row's two nearest units, and whether rounding cannot have changed the first, or both.
  struct Guess {
    std::array<std::int32_t, 2> units;
    std::array<bool, 2> sure;
  };

  static bool suits(Index units, Index width) {
    return width <= max_width && units * (width + 8) <= 24'000;
  }

  /// Rows and units are normalised as (value - `centre`) * `scale`.
  NarrowSearch(std::span<const double> units, std::span<const double> centre, double scale)
      : width_{std::ssize(centre)},
        count_{std::ssize(units) / width_},
        centre_{centre},
        scale_{scale},
        terms_(ceil_div(count_, together) * together * (width_ + 1)) {
    for (Index unit = 0; unit < ceil_div(count_, together) * together; ++unit) {
      float* const own = &terms_[unit / together * together * (width_ + 1) + unit % together];
      double norm = 0;
      for (Index i = 0; i < width_ && unit < count_; ++i) {
        const double value = (units[unit * width_ + i] - centre[i]) * scale;
        own[(i + 1) * together] = static_cast<float>(-2 * value);
        norm += value * value;
      }
      own[0] = unit < count_ ? static_cast<float>(norm) : HUGE_VALF;
      max_norm_ = std::max(max_norm_, static_cast<float>(norm));
    }
  }

  /// Fills the `guesses` of up to `block` rows.
  void guess(const double* rows, std::span<Guess> guesses, bool with_second) const {
    alignas(64) std::array<float, max_width * block> columns;
    for (Index row = 0; row < block; ++row) {
      const double* const values = rows + std::min(row, std::ssize(guesses) - 1) * width_;
      for (Index i = 0; i < width_; ++i)
        columns[i * block + row] = static_cast<float>((values[i] - centre_[i]) * scale_);
    }
    const auto ranks =
        with_second ? rank_units<true>(columns.data()) : rank_units<false>(columns.data());
    for (Index half = 0; half < 2; ++half) {
      auto norms = S::all(max_norm_);
      for (Index i = 0; i < width_; ++i)
        norms += S::load(&columns[i * block + half * S::lanes]) *
                 S::load(&columns[i * block + half * S::lanes]);
      // Each of a sum's roundings is at most 2^-23 of the two squared norms.
      const auto margins = norms * (2.5e-7F * static_cast<float>(width_ + 4)) + 1e-30F;
      const Ranking& own = ranks[half];
      const auto in_range = at_most(norms, S::all(1e30F));
      const auto first = in_range & at_most(margins, own.values[1] - own.values[0]);
      const auto second = first & at_most(margins, own.values[2] - own.values[1]);
      for (Index lane = 0; lane < std::min(S::lanes, std::ssize(guesses) - half * S::lanes);
           ++lane) {
        guesses[half * S::lanes + lane] = {
            {static_cast<std::int32_t>(own.units[0][lane]),
             static_cast<std::int32_t>(own.units[1][lane])},
            {(first >> lane & 1U) != 0, (second >> lane & 1U) != 0 && count_ > 1}};
      }
    }
  }

 private:
  using S = Simd<float>;
  static constexpr Index together = 4;

  /// The three smallest of |w|^2 - 2 x.w, and the units of two.
  struct Ranking {
    std::array<S::Vector, 3> values;
    std::array<S::Vector, 2> units;
  };

  template <bool WithSecond>
  [[nodiscard]] std::array<Ranking, 2> rank_units(const float* columns) const {
    const auto none = S::all(HUGE_VALF);
    std::array ranks{Ranking{{none, none, none}, {}}, Ranking{{none, none, none}, {}}};
    S::Vector unit{};
    for (const float* terms = terms_.data(); terms != terms_.data() + terms_.size();) {
      std::array<S::Vector, 2 * together> sums;
#pragma GCC unroll 8
      for (Index nth = 0; nth < 2 * together; ++nth) sums[nth] = S::all(terms[nth / 2]);
      terms += together;
      for (Index i = 0; i < width_; ++i, terms += together) {
#pragma GCC unroll 8
        for (Index nth = 0; nth < 2 * together; ++nth)
          sums[nth] += terms[nth / 2] * S::load(columns + i * block + nth % 2 * S::lanes);
      }
#pragma GCC unroll 8
      for (Index nth = 0; nth < 2 * together; ++nth) {
        auto& [values, units] = ranks[nth % 2];
        if constexpr (WithSecond) {
          values[2] = S::min(values[2], S::max(values[1], sums[nth]));
          units[1] = sums[nth] < values[0] ? units[0] : sums[nth] < values[1] ? unit : units[1];
        }
        values[1] = S::min(values[1], S::max(values[0], sums[nth]));
        units[0] = sums[nth] < values[0] ? unit : units[0];
        values[0] = S::min(values[0], sums[nth]);
        if (nth % 2 == 1) unit += 1;
      }
    }
    return ranks;
  }

  Index width_;
  Index count_;
  std::span<const double> centre_;
  double scale_;
  // For each four units: their squared norms, and -2 times each feature.
  std::vector<float> terms_;
  float max_norm_ = 0;
};
