#pragma once

#include <cstring>
#include <functional>

#include "lodemill/core/index.hpp"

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

}  // namespace lodemill::detail
