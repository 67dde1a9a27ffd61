#pragma once

#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// Sorts `values`, and removes the duplicates.
template <class Vector>
void sort_unique(Vector& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

/// The index of the first of the `sorted` values that is not below `value`.
template <class Sorted, class T>
Index index_in(const Sorted& sorted, const T& value) {
  return std::ranges::lower_bound(sorted, value) - sorted.begin();
}

/// Replaces each run of `items` with equal `key_of` by its first, after `add(first, next)` for
/// each of the others.
template <class T, class KeyOf, class Add>
void combine_runs(std::vector<T>& items, KeyOf key_of, Add add) {
  std::size_t count = 0;
  for (const T& item : items) {
    if (count > 0 && std::invoke(key_of, items[count - 1]) == std::invoke(key_of, item))
      std::invoke(add, items[count - 1], item);
    else
      items[count++] = item;
  }
  items.resize(count);
}

}  // namespace lodemill::detail
