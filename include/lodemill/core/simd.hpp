#pragma once

#include <cstdint>
#include <cstring>
#include <functional>

#include "lodemill/core/index.hpp"
#include "lodemill/core/intrinsics.hpp"

namespace lodemill::detail {

#if defined(__AVX512F__)
inline constexpr Index vector_bytes = 64;
#elif defined(__AVX__)
inline constexpr Index vector_bytes = 32;
#else
inline constexpr Index vector_bytes = 16;
#endif

/// The compiler's vector of the processor's width.
template <class T>
struct Simd {
  using Vector [[gnu::vector_size(vector_bytes)]] = T;
  static constexpr Index lanes = vector_bytes / sizeof(T);

  [[gnu::always_inline]] static Vector load(const T* values) {
    Vector vector;
    std::memcpy(&vector, values, sizeof vector);
    return vector;
  }

  [[gnu::always_inline]] static void store(T* values, Vector vector) {
    std::memcpy(values, &vector, sizeof vector);
  }

  [[gnu::always_inline]] static Vector min(Vector a, Vector b) { return a < b ? a : b; }

  /// The sum and the least of the lanes.
  static T sum(Vector vector) { return fold(vector, std::plus{}); }
  static T least(Vector vector) {
    return fold(vector, [](auto a, auto b) { return a < b ? a : b; });
  }

 private:
  template <Index Bytes = vector_bytes>
  [[gnu::always_inline]] static T fold(const auto& vector, auto combine) {
    if constexpr (Bytes == 2 * sizeof(T)) {
      return combine(vector[0], vector[1]);
    } else {
      using Half [[gnu::vector_size(Bytes / 2)]] = T;
      Half low;
      Half high;
      std::memcpy(&low, &vector, sizeof low);
      std::memcpy(&high, reinterpret_cast<const char*>(&vector) + sizeof low, sizeof high);
      return fold<Bytes / 2>(combine(low, high), combine);
    }
  }
};

/// Two 16-bit whole numbers in the halves of a word. Processors multiply twice as many of these at
/// a time as floats.
using ShortPair = std::int32_t;

/// `a` times each lane of `b`.
template <class T, class Vector>
[[gnu::always_inline]] inline Vector times(T a, Vector b) {
  return a * b;
}

/// The dot product of the pair `a` with that in each lane of `b`.
[[gnu::always_inline]] inline Simd<ShortPair>::Vector times(ShortPair a,
                                                            Simd<ShortPair>::Vector b) {
  using Vector = Simd<ShortPair>::Vector;
  const Vector each = a - Vector{};
#if defined(__AVX512BW__)
  return Vector(_mm512_madd_epi16(__m512i(each), __m512i(b)));
#elif defined(__AVX2__) && !defined(__AVX512F__)
  return Vector(_mm256_madd_epi16(__m256i(each), __m256i(b)));
#elif defined(__SSE2__) && !defined(__AVX__)
  return Vector(_mm_madd_epi16(__m128i(each), __m128i(b)));
#else
  return (each << 16 >> 16) * (b << 16 >> 16) + (each >> 16) * (b >> 16);
#endif
}

}  // namespace lodemill::detail
