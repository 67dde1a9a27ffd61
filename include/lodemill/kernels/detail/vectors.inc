// Dense vectors of doubles, and of floats that are widened as they are read.

template <class T>
[[gnu::always_inline]] inline Vector<double> widened(const T* values) {
  return __builtin_convertvector(Simd<T, Simd<double>::lanes * sizeof(T)>::load(values),
                                 Vector<double>);
}

/// The dot product. If `Padded`, trailing zeros change no bit of it, so ranks whose rows differ
/// only in padding agree.
template <class A, class B, bool Padded = false>
double dot(const A* a, const B* b, Index size) {
  constexpr Index lanes = Simd<double>::lanes;
  Vector<double> even{};
  Vector<double> odd{};
  Index i = 0;
  for (; i + 2 * lanes <= size; i += 2 * lanes) {
    even += widened(a + i) * widened(b + i);
    odd += widened(a + i + lanes) * widened(b + i + lanes);
  }
  if constexpr (Padded) {
    std::array<A, 2 * lanes> left{};
    std::array<B, 2 * lanes> right{};
    std::copy(a + i, a + size, left.begin());
    std::copy(b + i, b + size, right.begin());
    even += widened(left.data()) * widened(right.data());
    odd += widened(&left[lanes]) * widened(&right[lanes]);
    return Simd<double>::sum(even + odd);
  }
  if (i + lanes <= size) even += widened(a + i) * widened(b + i);
  double sum = Simd<double>::sum(even + odd);
  for (i = size / lanes * lanes; i < size; ++i) sum += double{a[i]} * b[i];
  return sum;
}

/// Adds `factor` times `terms` to `sums`.
template <class T>
void add_scaled(const T* terms, double factor, double* sums, Index size) {
  using S = Simd<double>;
  Index i = 0;
  for (; i + S::lanes <= size; i += S::lanes)
    S::store(sums + i, S::load(sums + i) + factor * widened(terms + i));
  for (; i < size; ++i) sums[i] += factor * terms[i];
}

/// The dot products of `Rows` rows with `Planes` vectors, in `out[row * stride + plane]`.
template <int Rows, int Planes, class T>
[[gnu::always_inline]] inline void dot_tile(const T* const* rows, const double* const* planes,
                                            Index size, double* out, Index stride) {
  using S = Simd<double>;
  std::array<Vector<double>, std::size_t{Rows} * Planes> sums{};
  for (Index i = 0; i + S::lanes <= size; i += S::lanes) {
#pragma GCC unroll 10
    for (int nth = 0; nth < Rows * Planes; ++nth)
      sums[nth] += widened(rows[nth % Rows] + i) * S::load(planes[nth / Rows] + i);
  }
  // The last vector overlaps those before it.
  const Index last = size - S::lanes;
#pragma GCC unroll 10
  for (int nth = 0; nth < Rows * Planes; ++nth) {
    sums[nth] += S::after(S::lanes - size % S::lanes, widened(rows[nth % Rows] + last)) *
                 S::load(planes[nth / Rows] + last);
    out[nth % Rows * stride + nth / Rows] = S::sum(sums[nth]);
  }
}

/// The dot product of each row with each of the `planes`, row after row. All have `size` values,
/// and at least 8. A product's bits do not depend on the others.
template <class T, int Planes = 5>
// NOLINTNEXTLINE(misc-no-recursion): each call has a smaller tile.
void dot_rows(std::span<const T* const> rows, std::span<const double* const> planes, Index size,
              double* out, Index stride) {
  constexpr int together = Planes > 2 ? 2 : 4;
  for (; planes.size() >= Planes; planes = planes.subspan(Planes), out += Planes) {
    Index row = 0;
    for (; row + together <= std::ssize(rows); row += together)
      dot_tile<together, Planes>(&rows[row], planes.data(), size, out + row * stride, stride);
    for (; row < std::ssize(rows); ++row)
      dot_tile<1, Planes>(&rows[row], planes.data(), size, out + row * stride, stride);
  }
  if constexpr (Planes > 1) {
    if (!planes.empty()) dot_rows<T, Planes - 1>(rows, planes, size, out, stride);
  }
}

/// Adds each row times `factors[row * stride + plane]` to each of `planes` vectors of `size`
/// values, which follow each other in `sums`.
template <int Planes = 5>
// NOLINTNEXTLINE(misc-no-recursion): each call has a smaller tile.
void add_rows(std::span<const float* const> rows, const double* factors, Index stride, Index planes,
              double* sums, Index size) {
  using S = Simd<double>;
  for (; planes >= Planes; planes -= Planes, factors += Planes, sums += Planes * size) {
    Index i = 0;
    for (; i + 2 * S::lanes <= size; i += 2 * S::lanes) {
      std::array<Vector<double>, std::size_t{2} * Planes> own{};
      for (Index row = 0; row < std::ssize(rows); ++row) {
#pragma GCC unroll 10
        for (int nth = 0; nth < 2 * Planes; ++nth)
          own[nth] += factors[row * stride + nth / 2] * widened(rows[row] + i + nth % 2 * S::lanes);
      }
#pragma GCC unroll 10
      for (int nth = 0; nth < 2 * Planes; ++nth) {
        double* const target = sums + nth / 2 * size + i + nth % 2 * S::lanes;
        S::store(target, S::load(target) + own[nth]);
      }
    }
    for (Index row = 0; row < std::ssize(rows) && i < size; ++row) {
      for (Index plane = 0; plane < Planes; ++plane)
        add_scaled(rows[row] + i, factors[row * stride + plane], sums + plane * size + i, size - i);
    }
  }
  if constexpr (Planes > 1) {
    if (planes > 0) add_rows<Planes - 1>(rows, factors, stride, planes, sums, size);
  }
}
