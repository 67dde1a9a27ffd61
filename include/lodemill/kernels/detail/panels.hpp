#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// A matrix that is multiplied many times is kept in panels: strips of this many columns, one after
/// another, each row by row. A general product would copy it into that form at every call, which at
/// the size of a mini-batch costs a good part of the arithmetic.
template <class T>
inline constexpr Index panel_width = 128 / sizeof(T);

/// The width of whole panels that hold this number of `columns`.
template <class T>
constexpr Index padded_width(Index columns) {
  return ceil_div(columns, panel_width<T>) * panel_width<T>;
}

/// The row stride for this number of `columns`: room for whole panels, and an odd number of cache
/// lines, so that a column spreads over all cache sets.
template <class T>
constexpr Index padded_stride(Index columns) {
  return padded_width<T>(columns) + 64 / Index{sizeof(T)};
}

/// The matrix of `value_at(row, column)` in zero-padded panels.
template <class T, class ValueAt>
Buffer<T> in_panels(Index rows, Index columns, ValueAt value_at) {
  Buffer<T> panels(rows * padded_width<T>(columns));
  for (Index row = 0; row < rows; ++row) {
    for (Index first = 0; first < columns; first += panel_width<T>) {
      T* const own = &panels[first * rows + row * panel_width<T>];
      const Index count = std::min(panel_width<T>, columns - first);
      for (Index i = 0; i < count; ++i) own[i] = static_cast<T>(value_at(row, first + i));
      std::fill(own + count, own + panel_width<T>, T{0});
    }
  }
  return panels;
}

}  // namespace lodemill::detail
