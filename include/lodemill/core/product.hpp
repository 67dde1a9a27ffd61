#pragma once

#include <algorithm>
#include <array>
#include <cstring>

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

  /// The sum of the lanes, by halves.
  template <Index Bytes = vector_bytes>
  [[gnu::always_inline]] static T sum(const auto& vector) {
    if constexpr (Bytes == 2 * sizeof(T)) {
      return vector[0] + vector[1];
    } else {
      using Half [[gnu::vector_size(Bytes / 2)]] = T;
      Half low;
      Half high;
      std::memcpy(&low, &vector, sizeof low);
      std::memcpy(&high, reinterpret_cast<const char*>(&vector) + sizeof low, sizeof high);
      return sum<Bytes / 2>(low + high);
    }
  }
};

/// A matrix that is multiplied many times is kept in panels: strips of so many columns, one after
/// another, each row by row. A general product would copy it into that form at every call, which at
/// the size of a mini-batch costs a good part of the arithmetic.
template <class T>
inline constexpr Index panel_width = 2 * Simd<T>::lanes;

/// The rows of a product that are computed together. Twelve sums hide the latency of the additions.
inline constexpr Index tile_rows = 6;

/// Rows at a stride.
template <class T>
struct Strided {
  T* data;
  Index stride;

  T* operator[](Index row) const { return data + row * stride; }
  [[nodiscard]] Strided from(Index row, Index column) const {
    return {(*this)[row] + column, stride};
  }
  operator Strided<const T>() const { return {data, stride}; }
};

/// The left factor of a product, in either storage order.
template <class T>
struct Factor {
  const T* data;
  Index row_step;
  Index column_step;

  [[nodiscard]] Factor from(Index row, Index column) const {
    return {data + row * row_step + column * column_step, row_step, column_step};
  }
};

template <Index Rows, class T>
[[gnu::always_inline]] inline void multiply_tile(Index depth, Factor<T> a, Strided<const T> b,
                                                 Strided<T> c, bool add) {
  using S = Simd<T>;
  std::array<typename S::Vector, Rows> left;
  std::array<typename S::Vector, Rows> right;
#pragma GCC unroll 6
  for (Index row = 0; row < Rows; ++row) {
    left[row] = add ? S::load(c[row]) : typename S::Vector{};
    right[row] = add ? S::load(c[row] + S::lanes) : typename S::Vector{};
  }
  for (Index k = 0; k < depth; ++k, a.data += a.column_step, b.data += b.stride) {
    const auto b_left = S::load(b.data);
    const auto b_right = S::load(b.data + S::lanes);
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      left[row] += a.data[row * a.row_step] * b_left;
      right[row] += a.data[row * a.row_step] * b_right;
    }
  }
#pragma GCC unroll 6
  for (Index row = 0; row < Rows; ++row) {
    S::store(c[row], left[row]);
    S::store(c[row] + S::lanes, right[row]);
  }
}

/// Sets c to a b, or adds that, where a is `rows` x `depth`, and b and c are one panel wide. Each
/// sum runs in the order of its terms.
template <class T>
[[gnu::noinline]] void multiply_panel(Index rows, Index depth, Factor<T> a, Strided<const T> b,
                                      Strided<T> c, bool add) {
  constexpr Index block = 16384 / (2 * vector_bytes);  // Rows of b that stay in the first cache.
  for (Index first = 0; first == 0 || first < depth; first += block, add = true) {
    const Index terms = std::min(block, depth - first);
    const auto part = b.from(first, 0);
    Index row = 0;
    for (; row + tile_rows <= rows; row += tile_rows)
      multiply_tile<tile_rows>(terms, a.from(row, first), part, c.from(row, 0), add);
    for (; row + 4 <= rows; row += 4)
      multiply_tile<4>(terms, a.from(row, first), part, c.from(row, 0), add);
    for (; row + 2 <= rows; row += 2)
      multiply_tile<2>(terms, a.from(row, first), part, c.from(row, 0), add);
    if (row < rows) multiply_tile<1>(terms, a.from(row, first), part, c.from(row, 0), add);
  }
}

}  // namespace lodemill::detail
