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
