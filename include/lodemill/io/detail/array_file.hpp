#pragma once

#include "lodemill/data/features.hpp"

namespace lodemill::detail {

/// A table in a binary file, of which any rows and columns can be read by themselves.
class ArrayFile {
 public:
  virtual ~ArrayFile() = default;

  /// The number of rows that a column has.
  [[nodiscard]] virtual Index rows(Index field) const = 0;

  /// Some numeric `fields` of some rows, with NaN where a value is missing. The result keeps its
  /// memory alive.
  [[nodiscard]] virtual Features numbers(Range rows, std::span<const Index> fields) const = 0;

  /// The exact text of each value of a column, which is empty where that is missing.
  [[nodiscard]] virtual std::vector<std::string> texts(Range rows, Index field) const = 0;

  std::vector<std::string> names;  ///< Empty if the columns are known by position.
  std::vector<bool> has_words;     ///< For each column, whether it is text.
  std::vector<std::string> notes;
};

/// A number as a label or a category: an integer without a point, and nothing for NaN.
inline std::string number_text(double value, bool single) {
  if (std::isnan(value)) return "";
  if (std::abs(value) < 0x1p63 && std::trunc(value) == value)
    return concat(static_cast<Index>(value));
  return single ? concat(static_cast<float>(value)) : concat(value);
}

/// A view of `count` floats, or doubles unless `single`, in memory that the `owner` keeps.
inline Values values_at(const char* bytes, Index count, bool single,
                        const std::shared_ptr<const void>& owner) {
  return single ? Values{reinterpret_cast<const float*>(bytes), count, 1, owner}
                : Values{reinterpret_cast<const double*>(bytes), count, 1, owner};
}

/// Some columns of a matrix within `all`, viewed as one matrix if they are consecutive.
inline Features columns_of(const Values& all, Index first, Index rows, Index row_step,
                           Index column_step, std::span<const Index> fields) {
  const auto matrix = [&](Index field, Index width) {
    return Features{all, first + field * column_step, rows, width, row_step, column_step};
  };
  if (fields.empty()) return {};
  if (std::ranges::adjacent_find(fields, [](Index a, Index b) { return b != a + 1; }) ==
      fields.end())
    return matrix(fields.front(), std::ssize(fields));
  std::vector<Values> columns;
  for (const Index field : fields) columns.push_back(matrix(field, 1).column(0));
  return Features{std::move(columns)};
}

}  // namespace lodemill::detail
