#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>

#include "lodemill/core/index.hpp"
#include "lodemill/kernels/detail/intrinsics.hpp"

namespace lodemill::detail {

#if defined(__AVX512F__)
inline constexpr Index vector_bytes = 64;
#elif defined(__AVX__)
inline constexpr Index vector_bytes = 32;
#else
inline constexpr Index vector_bytes = 16;
#endif

/// The compiler's vector of the processor's width.
template <class T, Index Bytes = vector_bytes>
struct Simd {
  using Vector [[gnu::vector_size(Bytes)]] = T;
  static constexpr Index lanes = Bytes / sizeof(T);

  [[gnu::always_inline]] static Vector load(const T* values) {
    Vector vector;
    std::memcpy(&vector, values, sizeof vector);
    return vector;
  }

  [[gnu::always_inline]] static void store(T* values, Vector vector) {
    std::memcpy(values, &vector, sizeof vector);
  }

  [[gnu::always_inline]] static Vector min(Vector a, Vector b) { return a < b ? a : b; }
  [[gnu::always_inline]] static Vector max(Vector a, Vector b) { return a > b ? a : b; }

  /// The last lane of `before`, and then all but the last of `vector`.
  [[gnu::always_inline]] static Vector shift_in(Vector before, Vector vector) {
    return lanes_from<lanes - 1>(before, vector, std::make_integer_sequence<int, lanes>{});
  }

  /// The sum and the least of the lanes.
  static T sum(Vector vector) { return fold(vector, std::plus{}); }
  static T least(Vector vector) {
    return fold(vector, [](auto a, auto b) { return a < b ? a : b; });
  }

 private:
  /// A run of the lanes of `low` and then `high`.
  template <int First, class Any, int... Lane>
  [[gnu::always_inline]] static auto lanes_from(Any low, Any high,
                                                std::integer_sequence<int, Lane...> /*count*/) {
#if __has_builtin(__builtin_shufflevector)
    return __builtin_shufflevector(low, high, (First + Lane)...);
#else
    constexpr int size = sizeof low / sizeof(T);
    using Run = typename Simd<T, sizeof...(Lane) * sizeof(T)>::Vector;
    return Run{(First + Lane < size ? low : high)[(First + Lane) % size]...};
#endif
  }

  [[gnu::always_inline]] static T fold(const auto vector, auto combine) {
    constexpr int half = sizeof vector / sizeof(T) / 2;
    if constexpr (half == 1) {
      return combine(vector[0], vector[1]);
    } else {
      constexpr std::make_integer_sequence<int, half> count;
      return fold(
          combine(lanes_from<0>(vector, vector, count), lanes_from<half>(vector, vector, count)),
          combine);
    }
  }
};

/// Two 16-bit whole numbers in the halves of a word. Processors multiply twice as many of these at
/// a time as floats.
using ShortPair = std::int32_t;

/// `sum` and `a` times each lane of `b`.
template <class T, class Vector>
[[gnu::always_inline]] inline Vector add_product(Vector sum, T a, Vector b) {
  return sum + a * b;
}

/// `sum` and the dot product of the pair `a` with that in each lane of `b`.
[[gnu::always_inline]] inline Simd<ShortPair>::Vector add_product(Simd<ShortPair>::Vector sum,
                                                                  ShortPair a,
                                                                  Simd<ShortPair>::Vector b) {
  using Vector = Simd<ShortPair>::Vector;
  const Vector each = a - Vector{};
#if defined(__AVX512VNNI__)
  return Vector(_mm512_dpwssd_epi32(__m512i(sum), __m512i(each), __m512i(b)));
#elif defined(__AVX512BW__)
  return sum + Vector(_mm512_madd_epi16(__m512i(each), __m512i(b)));
#elif defined(__AVX2__) && !defined(__AVX512F__)
  return sum + Vector(_mm256_madd_epi16(__m256i(each), __m256i(b)));
#elif defined(__SSE2__) && !defined(__AVX__)
  return sum + Vector(_mm_madd_epi16(__m128i(each), __m128i(b)));
#else
  return sum + (each << 16 >> 16) * (b << 16 >> 16) + (each >> 16) * (b >> 16);
#endif
}

/// A bit for each lane in which `a` is at most `b`.
[[gnu::always_inline]] inline std::uint64_t at_most(Simd<float>::Vector a, Simd<float>::Vector b) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
#elif defined(__AVX__)
  return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LE_OQ));
#elif defined(__SSE2__)
  return _mm_movemask_ps(_mm_cmple_ps(a, b));
#else
  std::uint64_t bits = 0;
  for (Index i = 0; i < Simd<float>::lanes; ++i) bits |= std::uint64_t{a[i] <= b[i]} << i;
  return bits;
#endif
}

/// A bit for each of the 64 bytes at `text` that is from `low` to `high`.
[[gnu::always_inline]] inline std::uint64_t bytes_within(const char* text, char low, char high) {
  const auto span = static_cast<unsigned char>(high - low);
#if defined(__AVX512BW__)
  const auto bytes = Simd<unsigned char>::load(reinterpret_cast<const unsigned char*>(text)) -
                     static_cast<unsigned char>(low);
  return _mm512_cmple_epu8_mask(__m512i(bytes), _mm512_set1_epi8(static_cast<char>(span)));
#else
  std::uint64_t bits = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
  for (int first = 0; first < 64; first += 16) {
    const auto bytes =
        Simd<unsigned char, 16>::load(reinterpret_cast<const unsigned char*>(text + first));
    const auto within = bytes - static_cast<unsigned char>(low) <= span;
    bits |= static_cast<std::uint64_t>(_mm_movemask_epi8(__m128i(within))) << first;
  }
#else
  for (int i = 0; i < 64; ++i)
    bits |= std::uint64_t{static_cast<unsigned char>(text[i] - low) <= span} << i;
#endif
  return bits;
#endif
}

}  // namespace lodemill::detail
