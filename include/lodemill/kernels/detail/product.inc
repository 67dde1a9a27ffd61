// The matrix product. Each sum runs in the order of its terms, whatever the number of rows.

/// Sets or adds a b in a tile of c, `Rows` high and two vectors wide. Unless `Wide`, the right half
/// of b is zero.
template <Index Rows, bool Vnni, bool Wide = true, class T>
[[gnu::always_inline]] inline void multiply_tile(Index depth, Factor<T> a, Strided<const T> b,
                                                 Strided<T> c, bool add) {
  using S = Simd<T>;
  std::array<Vector<T>, Rows> left;
  std::array<Vector<T>, Rows> right;
#pragma GCC unroll 6
  for (Index row = 0; row < Rows; ++row) {
    left[row] = add ? S::load(c[row]) : Vector<T>{};
    right[row] = add ? S::load(c[row] + S::lanes) : Vector<T>{};
  }
#pragma GCC unroll 2
  for (Index k = 0; k < depth; ++k, a.data += a.column_step, b.data += b.stride) {
    const auto b_left = S::load(b.data);
    const auto b_right = S::load(b.data + S::lanes);
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
      left[row] = add_product<Vnni>(left[row], a.data[row * a.row_step], b_left);
      if constexpr (Wide)
        right[row] = add_product<Vnni>(right[row], a.data[row * a.row_step], b_right);
    }
  }
#pragma GCC unroll 6
  for (Index row = 0; row < Rows; ++row) {
    S::store(c[row], left[row]);
    S::store(c[row] + S::lanes, right[row]);
  }
}

/// Sets c to a b, or adds that, where a is `rows` x `depth`, and b and c are one panel wide. The
/// panel of b must be zero from its column `columns` on. Meanwhile it prefetches `next`.
template <class T, bool Vnni = false>
[[gnu::noinline]] void multiply_panel(Index rows, Index depth, Index columns, Factor<T> a,
                                      Strided<const T> b, Strided<T> c, bool add,
                                      std::span<const T> next) {
#if LODEMILL_VECTOR_BYTES == 64
  if constexpr (std::same_as<T, ShortPair> && !Vnni) {
    if (__builtin_cpu_supports("avx512vnni"))
      return multiply_panel<T, true>(rows, depth, columns, a, b, c, add, next);
  }
#endif
  constexpr Index tile_columns = 2 * Simd<T>::lanes;
  const Index pace = ceil_div(std::ssize(next), std::max<Index>(1, rows / tile_rows));
  // Two tiles of four keep the CPU busier than one of six and one of two.
  const Index whole = rows % tile_rows == 2 && rows > 2 ? rows - 8 : rows;
  for (Index column = 0; column < panel_width<T>; column += tile_columns, b.data += tile_columns) {
    const Index terms = column < columns ? depth : 0;
    Index row = 0;
    for (; row + tile_rows <= whole; row += tile_rows) {
      const Index fetched = std::min(pace, std::ssize(next));
      prefetch(next.data(), fetched);
      next = next.subspan(fetched);
      if (column + Simd<T>::lanes < columns)
        multiply_tile<tile_rows, Vnni>(terms, a.from(row, 0), b, c.from(row, column), add);
      else
        multiply_tile<tile_rows, Vnni, false>(terms, a.from(row, 0), b, c.from(row, column), add);
    }
    for (; row + 4 <= rows; row += 4)
      multiply_tile<4, Vnni>(terms, a.from(row, 0), b, c.from(row, column), add);
    for (; row + 2 <= rows; row += 2)
      multiply_tile<2, Vnni>(terms, a.from(row, 0), b, c.from(row, column), add);
    if (row < rows) multiply_tile<1, Vnni>(terms, a.from(row, 0), b, c.from(row, column), add);
  }
}

/// One row times `Panels` whole panels, whose sums advance together.
template <Index Panels, class T>
[[gnu::always_inline]] inline void multiply_row(Index depth, Factor<T> a, const T* b, T* c) {
  using S = Simd<T>;
  constexpr Index vectors = panel_width<T> / S::lanes;
  std::array<Vector<T>, Panels * vectors> sums{};
  for (Index k = 0; k < depth; ++k) {
#pragma GCC unroll 8
    for (Index i = 0; i < Panels * vectors; ++i)
      sums[i] = add_product<false>(
          sums[i], a.data[k * a.column_step],
          S::load(b + (i / vectors * depth + k) * panel_width<T> + i % vectors * S::lanes));
  }
#pragma GCC unroll 8
  for (Index i = 0; i < Panels * vectors; ++i) S::store(c + i * S::lanes, sums[i]);
}

/// Sets c to a b, where b has `depth` rows and `columns` columns, in zero-padded panels.
template <class T>
void multiply_panels(Index rows, Index depth, Index columns, Factor<T> a, const T* b,
                     Strided<T> c) {
  constexpr Index width = panel_width<T>;
  if (rows == 1) {
    constexpr Index most = LODEMILL_VECTOR_BYTES / 16;
    Index column = 0;
    for (; column + (most - 1) * width < columns; column += most * width)
      multiply_row<most>(depth, a, b + column * depth, c.data + column);
    for (; column + width < columns; column += 2 * width)
      multiply_row<std::min<Index>(2, most)>(depth, a, b + column * depth, c.data + column);
    if (column < columns) multiply_row<1>(depth, a, b + column * depth, c.data + column);
    return;
  }
  constexpr Index cached_depth = 128;  // The rows of a panel that fit the L1 cache.
  const Index piece = ceil_div(depth, ceil_div(depth, cached_depth));
  const Index block = ceil_div(ceil_div(rows, ceil_div(rows + 1, 200)), tile_rows) * tile_rows;
  for (Index row = 0; row < rows; row += block) {
    for (Index first = 0; first < depth; first += piece) {
      const Index terms = std::min(piece, depth - first);
      for (Index column = 0; column < columns; column += width) {
        const T* const own = b + column * depth + first * width;
        multiply_panel<T>(std::min(block, rows - row), terms, columns - column, a.from(row, first),
                          {own, width}, c.from(row, column), first > 0,
                          column + width < columns ? std::span(own + depth * width, terms * width)
                                                   : std::span<const T>{});
      }
    }
  }
}
