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

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/io/detail/write_impl.hpp"
#endif
