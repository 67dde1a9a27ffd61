/// Lower bounds of the squared distances |x|^2 + |w|^2 - 2 x.w from rows x to units w.
///
/// For the product, each vector is quantised to 16-bit multiples of a step proportional to its
/// norm. A relative error e in both changes 2 x.w by at most (2 e + e^2) (|x|^2 + |w|^2). With
/// missing values, |w|^2 is a second product, of the row's mask and the squares of w.
class DistanceLowerBounds {
 public:
  /// The number of rows, and of units, in one matrix product.
  static constexpr Index block = 16 * tile_rows;
  static constexpr Index chunk = 256;

  /// One thread's working space.
  struct Scratch {
    Strided<ShortPair> rows;
    Strided<ShortPair> products;
    Strided<float> masks;
    Strided<float> squares;
    float* steps;
    float* lower_bounds;
  };

  DistanceLowerBounds(std::span<const double> units, Index width, bool has_missing, int threads)
      : width_{width},
        count_{std::ssize(units) / width},
        has_missing_{has_missing},
        centre_(width),
        panels_(padded_width<float>(count_) * depth(), 0),
        square_panels_(has_missing ? padded_width<float>(count_) * width : 0, 0),
        steps_(padded_width<float>(count_), 0),
        norms_(steps_.size(), 1e37F) {
    if (count_ == 0) return;
    choose_normalization(units);
    parallel_ranges(threads, ceil_div(count_, panel), ceil_div(4096, width), [&](Range numbers) {
      std::vector<ShortPair> pairs(depth());
      for (Index unit = numbers.begin * panel; unit < std::min(count_, numbers.end * panel); ++unit)
        pack(unit, units.data() + unit * width, pairs.data());
    });
  }

  /// The bytes of `scratch` for each row.
  [[nodiscard]] Index row_bytes() const {
    return 4 * (1 + padded_stride<float>(depth()) + padded_stride<float>(width_) +
                2 * padded_stride<float>(chunk));
  }

  /// Working space for a block of `rows`, with or without missing values.
  [[nodiscard]] Scratch scratch(BatchWorkspace& space, Index rows) const {
    const auto matrix = [&]<class T>(T /*type*/, Index count, Index columns) {
      return Strided<T>{space.take<T>(count * padded_stride<T>(columns)),
                        padded_stride<T>(columns)};
    };
    return {matrix(ShortPair{}, rows, depth()),
            matrix(ShortPair{}, rows, chunk),
            matrix(0.0F, rows, width_),
            matrix(0.0F, rows, chunk),
            space.take<float>(rows),
            space.take<float>(chunk)};
  }

  [[nodiscard]] std::span<const double> centre() const { return centre_; }
  [[nodiscard]] double scale() const { return scale_; }

  /// Converts a squared distance to the normalised scale of the bounds.
  [[nodiscard]] double normalized(double squared) const { return squared * scale_ * scale_; }

  /// Stores `row` as row `i` of the block, and returns the |x|^2 term of its bounds: -infinity if
  /// that is too large for floats, which rules out no unit, and NaN if all values are missing.
  double load(const double* row, Index i, Scratch& scratch) const {
    if (has_missing_) {
      float* const mask = scratch.masks[i];
      std::transform(row, row + width_, mask, [](double x) { return std::isnan(x) ? 0.0F : 1.0F; });
      if (std::count(mask, mask + width_, 0) == width_) return std::nan("");
    }
    const double norm = normalized(masked_squared_distance(row, centre_.data(), width_));
    const bool fits = norm < 1e30;
    scratch.steps[i] = fits ? quantize(row, norm, scratch.rows[i]) : 0;
    return fits ? norm * (1 - rounding_) - 1e-28 : -HUGE_VAL;
  }

  /// Multiplies the first `rows` of the block by a chunk of the units.
  void multiply(Index rows, Range units, Scratch& scratch) const {
    multiply_panels(rows, depth(), units.size(),
                    Factor<ShortPair>{scratch.rows.data, scratch.rows.stride, 1},
                    panels_.data() + units.begin * depth(), scratch.products.from(0, 0));
    if (!has_missing_) return;
    multiply_panels(rows, width_, units.size(),
                    Factor<float>{scratch.masks.data, scratch.masks.stride, 1},
                    square_panels_.data() + units.begin * width_, scratch.squares.from(0, 0));
  }

  /// After `multiply`: fills `scratch.lower_bounds` for row `i`, less |x|^2, and returns the least.
  float finish(Index i, Range units, Scratch& scratch) const {
    const float step = 2 * scratch.steps[i];
    const ShortPair* const products = scratch.products[i];
    const float* const squares = has_missing_ ? scratch.squares[i] : nullptr;
    const float* const norms = norms_.data() + units.begin;
    const float* const steps = steps_.data() + units.begin;
    Lanes least = S::all(HUGE_VALF);
#pragma GCC unroll 2
    for (Index offset = 0; offset < units.size(); offset += S::lanes) {
      const Lanes dots = __builtin_convertvector(Simd<ShortPair>::load(products + offset), Lanes);
      Lanes bounds = S::load(norms + offset) - step * S::load(steps + offset) * dots;
      if (squares != nullptr) bounds += S::load(squares + offset);
      S::store(scratch.lower_bounds + offset, bounds);
      least = S::min(least, bounds);
    }
    return S::least(least);
  }

 private:
  using S = Simd<float>;
  using Lanes = S::Vector;
  using D = Simd<double>;
  using Pairs = Simd<ShortPair, D::lanes * 4>;
  static constexpr Index panel = panel_width<float>;

  /// Quantisation steps per norm, so that each value fits 16 bits, and a dot product 32.
  static constexpr double steps_per_norm = 32'000;

  [[nodiscard]] Index depth() const { return ceil_div(width_, 2); }

  [[nodiscard]] double bound_on_rounding() const {
    const auto width = static_cast<double>(width_);
    const double error = std::sqrt(width) / 2 / steps_per_norm;
    const double float_error = 2e-6 + (has_missing_ ? 1.3e-7 * width : 0);
    return error * (2 + error) + float_error;
  }

  /// Centres on a median of the units, since the error grows with the norm, and scales to [-1, 1].
  void choose_normalization(std::span<const double> units) {
    std::vector<double> values(std::min<Index>(count_, 15));
    for (Index i = 0; i < width_; ++i) {
      for (Index k = 0; k < std::ssize(values); ++k)
        values[k] = units[(2 * k + 1) * count_ / (2 * std::ssize(values)) * width_ + i];
      std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
      centre_[i] = values[values.size() / 2];
    }
    std::vector<double> extent(width_, 1e-100);
    for (Index unit = 0; unit < count_; ++unit) {
      for (Index i = 0; i < width_; ++i)
        extent[i] = std::max(extent[i], std::abs(units[unit * width_ + i] - centre_[i]));
    }
    scale_ = 1 / std::ranges::max(extent);
  }

  [[gnu::always_inline]] static Pairs::Vector quantize_lanes(const double* values,
                                                             const double* centre, double factor) {
    const auto steps = (D::load(values) - D::load(centre)) * factor + 32'768.5;
    return __builtin_convertvector(steps > 0 ? steps : D::all(32'768), Pairs::Vector) - 32'768;
  }

  /// Quantises `vector`, pairing values of its first and second half, and returns the step.
  float quantize(const double* vector, double norm, ShortPair* pairs) const {
    const double step = std::sqrt(std::max(norm, 1e-30)) / steps_per_norm;
    const double factor = scale_ / step;
    const double* const centre = centre_.data();
    const auto quantized = [&](Index i) {
      const double steps = (vector[i] - centre[i]) * factor + 32'768.5;
      return static_cast<ShortPair>(steps > 0 ? steps : 32'768) - 32'768;  // NaN becomes 0.
    };
    // For an odd width, the second half starts with the last value of the first, which is dropped.
    const Index half = width_ / 2;
    for (Index first = 0; first < depth() && depth() >= D::lanes; first += D::lanes) {
      const Index i = std::min(first, depth() - D::lanes);
      Pairs::store(pairs + i,
                   quantize_lanes(vector + i, centre + i, factor) << 16 |
                       (quantize_lanes(vector + half + i, centre + half + i, factor) & 0xffff));
    }
    for (Index i = 0; i < depth() && depth() < D::lanes; ++i)
      pairs[i] = quantized(i) << 16 | (quantized(half + i) & 0xffff);
    if (width_ % 2 != 0) pairs[0] &= ~0xffff;
    return static_cast<float>(step);
  }

  void pack(Index unit, const double* vector, ShortPair* pairs) {
    const auto offset = [&](Index row, Index rows) {
      return (unit / panel * rows + row) * panel + unit % panel;
    };
    const double norm = normalized(masked_squared_distance(vector, centre_.data(), width_));
    norms_[unit] = static_cast<float>(norm * ((has_missing_ ? 0 : 1) - rounding_));
    steps_[unit] = quantize(vector, norm, pairs);
    for (Index i = 0; i < depth(); ++i) panels_[offset(i, depth())] = pairs[i];
    for (Index i = 0; i < width_ && has_missing_; ++i) {
      const double value = (vector[i] - centre_[i]) * scale_;
      square_panels_[offset(i, width_)] = static_cast<float>(value * value);
    }
  }

  Index width_;
  Index count_;
  bool has_missing_;
  double rounding_ = bound_on_rounding();  // Relative to |x|^2 + |w|^2.
  std::vector<double> centre_;
  double scale_ = 1;
  Buffer<ShortPair> panels_;
  Buffer<float> square_panels_;
  Buffer<float> steps_;
  Buffer<float> norms_;  // The |w|^2 term of each unit's bounds.
};
