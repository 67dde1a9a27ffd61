#pragma once

#include "lodemill/data/features.hpp"

namespace lodemill::detail {

/// A view of one row of a `RowBlock`.
template <class T>
struct PackedRow {
  const void* data = nullptr;
  std::int32_t size = 0;
  bool dense = false;

  [[nodiscard]] const T* values() const { return static_cast<const T*>(data); }
  [[nodiscard]] std::span<const SparseValue<T>> entries() const {
    return std::span(static_cast<const SparseValue<T>*>(data), size);
  }

  /// One more than its last column.
  [[nodiscard]] Index width() const { return dense ? size : entries().back().column + 1; }

  /// Calls `visit(column, value)` for each stored value.
  template <class Visit>
  void for_each(Visit visit) const {
    if (dense) {
      for (Index i = 0, count = size; i < count; ++i) visit(i, values()[i]);
    } else {
      for (const auto [column, value] : entries()) visit(Index{column}, value);
    }
  }
};

/// The rows that a method trains on, back to back: dense ones of one `width`, or sparse ones.
template <class T>
struct RowBlock {
  Index width = 0;  ///< The width of dense rows, or 0 if the rows are sparse.
  Buffer<T> values = {};
  Buffer<SparseValue<T>> entries = {};
  std::vector<Index> starts = {0};  ///< Each sparse row's offset in `entries`, then the end.

  [[nodiscard]] std::span<const T> dense_row(Index i) const {
    return std::span(values.data() + i * width, width);
  }

  [[nodiscard]] std::span<const SparseValue<T>> sparse_row(Index i) const {
    return {entries.data() + starts[i], entries.data() + starts[i + 1]};
  }

  PackedRow<T> operator[](Index i) const {
    if (width > 0) return {dense_row(i).data(), static_cast<std::int32_t>(width), true};
    return {entries.data() + starts[i], static_cast<std::int32_t>(starts[i + 1] - starts[i])};
  }
};

}  // namespace lodemill::detail
