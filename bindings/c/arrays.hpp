#pragma once

#include "handles.hpp"

namespace bindings {

/// Returns `use(data)` with a pointer of the array's type.
template <class Use>
auto with_elements(const lodemill_array& array, Use use) {
  if (array.rows < 0 || array.columns < 0 ||
      (array.data == nullptr && array.rows > 0 && array.columns > 0))
    throw lm::Error{"an array has a negative size, or no data"};
  void* const data = const_cast<void*>(array.data);
  if (array.type == LODEMILL_FLOAT) return use(static_cast<float*>(data));
  if (array.type == LODEMILL_DOUBLE) return use(static_cast<double*>(data));
  if (array.type == LODEMILL_INT32) return use(static_cast<std::int32_t*>(data));
  if (array.type != LODEMILL_INT64) throw lm::Error{"an array has an unknown type"};
  return use(static_cast<std::int64_t*>(data));
}

/// A view of floats or doubles, or a copy of integers.
inline lm::Features features_of(const lodemill_array& x) {
  return with_elements(x, [&]<class T>(const T* data) -> lm::Features {
    if constexpr (lm::Real<T>) {
      return {lm::Values{data, 0, 1}, 0, x.rows, x.columns, x.row_step, x.column_step};
    } else {
      lm::Buffer<double> values(x.rows * x.columns);
      for (lm::Index i = 0; i < x.rows; ++i) {
        for (lm::Index j = 0; j < x.columns; ++j)
          values[i * x.columns + j] = static_cast<double>(data[i * x.row_step + j * x.column_step]);
      }
      return {lm::Values{std::move(values)}, 0, x.rows, x.columns, x.columns, 1};
    }
  });
}

inline lm::ResultView results_of(const lodemill_array& array) {
  return with_elements(array, [&](auto* data) {
    return lm::ResultView{data, array.rows, array.columns, array.row_step, array.column_step};
  });
}

/// The same values as one column. Throws unless they are one row or one column.
inline lodemill_array as_column(const lodemill_array& array, const std::string& what) {
  if (array.columns == 1) return array;
  if (array.rows != 1) throw lm::Error{what + " must be one column"};
  return {array.data, array.type, array.columns, 1, array.column_step, 1};
}

/// Throws unless all values are whole numbers.
inline std::vector<std::int64_t> integers_of(const lodemill_array& given, const std::string& what) {
  const lodemill_array array = as_column(given, what);
  return with_elements(array, [&]<class T>(const T* data) {
    std::vector<std::int64_t> integers(array.rows);
    for (lm::Index i = 0; i < array.rows; ++i) {
      const T value = data[i * array.row_step];
      if constexpr (lm::Real<T>) {
        if (!std::isless(std::abs(value), 0x1p62) || std::trunc(value) != value)
          throw lm::Error{what + " must be whole numbers"};
      }
      integers[i] = static_cast<std::int64_t>(value);
    }
    return integers;
  });
}

}  // namespace bindings
