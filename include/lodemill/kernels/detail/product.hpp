#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/kernels/detail/simd.hpp"

namespace lodemill::detail {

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
#pragma GCC unroll 2
  for (Index k = 0; k < depth; ++k, a.data += a.column_step, b.data += b.stride) {
    const auto b_left = S::load(b.data);
    const auto b_right = S::load(b.data + S::lanes);
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      left[row] = add_product(left[row], a.data[row * a.row_step], b_left);
      right[row] = add_product(right[row], a.data[row * a.row_step], b_right);
    }
  }
#pragma GCC unroll 6
  for (Index row = 0; row < Rows; ++row) {
    S::store(c[row], left[row]);
    S::store(c[row] + S::lanes, right[row]);
  }
}

/// The rows of a panel that stay in the first cache. Longer sums are best made in such pieces.
inline constexpr Index panel_depth = 16384 / (2 * vector_bytes);

/// Sets c to a b, or adds that, where a is `rows` x `depth`, and b and c are one panel wide. Each
/// sum runs in the order of its terms. Meanwhile it fetches what the caller needs `next`.
template <class T>
[[gnu::noinline]] void multiply_panel(Index rows, Index depth, Factor<T> a, Strided<const T> b,
                                      Strided<T> c, bool add, std::span<const T> next = {}) {
  const Index pace = ceil_div(std::ssize(next), std::max<Index>(1, rows / tile_rows));
  Index row = 0;
  // Two tiles of four keep the processor busier than one of six and one of two.
  const Index whole = rows % tile_rows == 2 && rows > 2 ? rows - 8 : rows;
  for (; row + tile_rows <= whole; row += tile_rows) {
    const Index fetched = std::min(pace, std::ssize(next));
    prefetch(next.data(), fetched);
    next = next.subspan(fetched);
    multiply_tile<tile_rows>(depth, a.from(row, 0), b, c.from(row, 0), add);
  }
  for (; row + 4 <= rows; row += 4) multiply_tile<4>(depth, a.from(row, 0), b, c.from(row, 0), add);
  for (; row + 2 <= rows; row += 2) multiply_tile<2>(depth, a.from(row, 0), b, c.from(row, 0), add);
  if (row < rows) multiply_tile<1>(depth, a.from(row, 0), b, c.from(row, 0), add);
}

/// Sets c to a b, where b is `count` whole panels of `depth` rows.
template <class T>
void multiply_panels(Index rows, Index depth, Factor<T> a, const T* b, Index count, Strided<T> c) {
  constexpr Index width = panel_width<T>;
  const Index piece = ceil_div(depth, ceil_div(depth, panel_depth));
  const Index block = ceil_div(ceil_div(rows, ceil_div(rows + 1, 200)), tile_rows) * tile_rows;
  for (Index row = 0; row < rows; row += block) {
    for (Index first = 0; first < depth; first += piece) {
      const Index terms = std::min(piece, depth - first);
      for (Index number = 0; number < count; ++number) {
        const T* const own = b + (number * depth + first) * width;
        multiply_panel<T>(std::min(block, rows - row), terms, a.from(row, first), {own, width},
                          c.from(row, number * width), first > 0,
                          number + 1 < count ? std::span(own + depth * width, terms * width)
                                             : std::span<const T>{});
      }
    }
  }
}

}  // namespace lodemill::detail
