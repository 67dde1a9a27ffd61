#pragma once

#include "lodemill/data/dataset.hpp"

namespace lodemill {

/// Quotes `name` as a CSV field that reads back unchanged. One that a spreadsheet would run as a
/// formula, such as `=1+1`, gets a leading apostrophe.
LODEMILL_API std::string csv_field(std::string_view name);

/// Appends the shortest text that reads back as `value`, and as a real number.
LODEMILL_API void append_real(std::string& text, double value);

/// The line that names the columns of `csv_rows`.
LODEMILL_API std::string csv_header(const Dataset& data);

/// The rows as comma-separated text, with any label last and missing values empty.
LODEMILL_API std::string csv_rows(const Dataset& data);

/// Sparse rows as libsvm text. A row's label is its number, not its name.
LODEMILL_API std::string libsvm_rows(const Dataset& data);

/// The header of a NumPy array in row-major order, of doubles or of 64-bit integers. It always has
/// 128 bytes, and without `columns` one dimension.
LODEMILL_API std::string npy_header(Index rows, std::optional<Index> columns,
                                    bool integers = false);

/// The rows as doubles, row after row, with any label last. A category is its index.
LODEMILL_API std::string npy_rows(const Dataset& data);

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/io/detail/write_impl.hpp"
#endif
