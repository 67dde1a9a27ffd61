// Elementary functions of vectors, to within a few units of the last place.

/// The layout of a `float` or a `double`.
template <class T>
struct Ieee {
  using Bits = Vector<std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>>;
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;

  /// Adding this to a small number rounds it to an integer, which is left in the low bits.
  static constexpr T shifter = 3 * static_cast<T>(Index{1} << (fraction_bits - 1));

  /// ln 2 in two parts, of which the first has so few bits that its multiples are exact.
  static constexpr T ln2_high = 0.693359375;
  static constexpr auto ln2_low = static_cast<T>(-2.121944400546905827679e-4);
};

/// The Taylor series of (e^r - 1) / r from its term `K` on, for |r| up to ln 2 / 2.
template <class T, int K = 1, Index Factorial = 1>
[[gnu::always_inline]] inline Vector<T> exp_series(Vector<T> r) {
  constexpr T coefficient = 1 / static_cast<T>(Factorial);
  if constexpr (K == (sizeof(T) == 4 ? 7 : 13))
    return Simd<T>::all(coefficient);
  else
    return coefficient + r * exp_series<T, K + 1, Factorial*(K + 1)>(r);
}

/// e^x minus `Subtrahend`, which is 0 or 1. With x = n ln 2 + r, that is 2^n (e^r - 1) + 2^n. x
/// must be below 87 in magnitude for floats, and 708 for doubles.
template <class T, int Subtrahend = 0>
[[gnu::always_inline]] inline Vector<T> exp_of(Vector<T> x) {
  using F = Ieee<T>;
  using Bits = typename F::Bits;
  const Vector<T> shifted = x * std::numbers::log2e_v<T> + F::shifter;
  const Vector<T> n = shifted - F::shifter;
  const Vector<T> r = x - n * F::ln2_high - n * F::ln2_low;
  const auto power =
      Vector<T>(((Bits(shifted) - Bits(Simd<T>::all(F::shifter))) << F::fraction_bits) +
                Bits(Simd<T>::all(1)));
  return power * (r * exp_series<T>(r)) + (power - T{Subtrahend});
}

/// The series of artanh(s) / s in `squared` = s^2, from its term 1 / `K` on.
template <class T, int K = 1>
[[gnu::always_inline]] inline Vector<T> artanh_series(Vector<T> squared) {
  if constexpr (K == (sizeof(T) == 4 ? 9 : 21))
    return Simd<T>::all(T{1} / K);
  else
    return T{1} / K + squared * artanh_series<T, K + 2>(squared);
}

/// With x = 2^n m and m near 1, log x = n ln 2 + 2 artanh((m - 1) / (m + 1)). x must be positive
/// and normal.
template <class T>
[[gnu::always_inline]] inline Vector<T> log_of(Vector<T> x) {
  using F = Ieee<T>;
  using Bits = typename F::Bits;
  const Bits exponent =
      (Bits(x) - Bits(Simd<T>::all(1 / std::numbers::sqrt2_v<T>))) >> F::fraction_bits;
  const auto m = Vector<T>(Bits(x) - (exponent << F::fraction_bits));
  const Vector<T> n = Vector<T>(exponent + Bits(Simd<T>::all(F::shifter))) - F::shifter;
  const Vector<T> s = (m - 1) / (m + 1);
  return n * F::ln2_high + (2 * s * artanh_series<T>(s * s) + n * F::ln2_low);
}

/// tanh x = (e^2x - 1) / (e^2x + 1), which is 1 or -1 beyond 20. Floats take half the work, from a
/// rational function whose relative error was minimised up to 9.
template <class T>
[[gnu::always_inline]] inline Vector<T> tanh_of(Vector<T> x) {
  using S = Simd<T>;
  if constexpr (sizeof(T) == 4) {
    x = S::min(S::all(9), S::max(S::all(-9), x));
    const Vector<T> s = x * x;
    return x *
           (1 + s * (0.1338398F + s * (0.0034989964F + s * (2.0661266e-5F + s * 1.3419828e-8F)))) /
           (1 + s * (0.467173F + s * (0.025890207F + s * (0.00032910387F + s * 7.8047316e-7F))));
  }
  const Vector<T> less_one = exp_of<T, 1>(2 * S::min(S::all(20), S::max(S::all(-20), x)));
  return less_one / (less_one + 2);
}

/// Replaces each of `values` by its exponential. See `exp_of` for their range.
template <class T>
void exponentiate(std::span<T> values) {
  using S = Simd<T>;
  Index first = 0;
  for (; first + S::lanes <= std::ssize(values); first += S::lanes)
    S::store(&values[first], exp_of<T>(S::load(&values[first])));
  std::array<T, S::lanes> rest{};
  std::copy(values.begin() + first, values.end(), rest.begin());
  S::store(rest.data(), exp_of<T>(S::load(rest.data())));
  std::copy_n(rest.begin(), std::ssize(values) - first, values.begin() + first);
}

/// The standard normal distribution function, and its `density`, for |x| up to 9. The tail is
/// exp(-x^2 / 2) times a polynomial in 1 / (1 + |x| / k), fitted by least squares.
template <class T>
[[gnu::always_inline]] inline Vector<T> normal_cdf_of(Vector<T> x, Vector<T>& density) {
  static constexpr auto terms = [] {
    if constexpr (sizeof(T) == 4)
      return std::array{0.18155925F,  0.554F,       0.6387023F,  0.40285446F,
                        0.025425549F, -0.12416095F, 0.016851861F};
    else
      return std::array{0.14603314436043913,   0.49625839550847584,  0.7643059222254291,
                        0.8635355108548535,    0.664994872873696,    0.2649590843641622,
                        -0.054885838249160546, -0.11082332099695728, -0.005871134870367792,
                        0.045968150905863016,  0.003773348955797656, -0.022631521500929955,
                        0.0018217791118790609, 0.010977396165686427, -0.004981850335852832,
                        -0.0005669999091375681};
  }();
  constexpr T k = sizeof(T) == 4 ? 3 : 4;
  const Vector<T> s = k / (k + Simd<T>::max(x, -x)) - T{0.625};
  Vector<T> sum = Simd<T>::all(terms.back());
#pragma GCC unroll 16
  for (Index i = std::ssize(terms) - 2; i >= 0; --i) sum = sum * s + terms[i];
  const Vector<T> bell = exp_of<T>(x * x * T{-0.5});
  density = bell * (std::numbers::inv_sqrtpi_v<T> / std::numbers::sqrt2_v<T>);
  return x < 0 ? bell * sum : 1 - bell * sum;
}
