#pragma once

#include <charconv>

#include "lodemill/core/detail/stored_array.hpp"
#include "lodemill/io/detail/cells.hpp"
#include "lodemill/io/write.hpp"

namespace lodemill {
namespace detail {

/// The shortest spelling that reads back exactly, with an exponent only for extreme values.
inline void append_number(std::string& text, double value) {
  const bool plain = std::abs(value) >= 1e-4 && std::abs(value) < 1e15;
  if (!plain) return append(text, value);
  std::array<char, 32> digits{};
  text.append(digits.data(),
              std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed).ptr);
}

inline void append_field(std::string& text, std::string_view field) {
  const bool formula = looks_like_formula(field);
  const bool plain = field.find_first_of(",;\t\"\r\n#") == std::string_view::npos && !formula &&
                     !field.starts_with('\'') &&
                     (field.empty() || !MissingMarks{}.among_words(field));
  if (plain) return append(text, field);
  text += formula ? "\"'" : "\"";
  for (const char letter : field) text.append(letter == '"' ? 2 : 1, letter);
  text += '"';
}

inline std::string label_text(const Dataset& data, Index row) {
  const Classes& classes = data.schema.classes;
  if (data.y[row] == no_label) return "";
  return classes.names.empty() ? concat(data.y[row]) : classes.name(data.y[row]);
}

}  // namespace detail

LODEMILL_API std::string csv_field(std::string_view name) {
  std::string text;
  detail::append_field(text, name);
  return text;
}

LODEMILL_API void append_real(std::string& text, double value) { detail::append_real(text, value); }

LODEMILL_API std::string npy_header(Index rows, std::optional<Index> columns, bool integers) {
  std::string text =
      detail::concat(std::string_view{"\x93NUMPY\1\0\x76\0", 10}, "{'descr': '",
                     std::endian::native == std::endian::little ? '<' : '>', integers ? 'i' : 'f',
                     "8', 'fortran_order': False, 'shape': (", rows, ',',
                     columns ? detail::concat(' ', *columns) : "", "), }");
  text.resize(127, ' ');
  return text + '\n';
}

LODEMILL_API std::string npy_rows(const Dataset& data) {
  data.check();
  const Index width = data.x.width() + (data.y.empty() ? 0 : 1);
  std::string bytes(data.rows() * width * sizeof(double), '\0');
  const auto put = [&](Index row, Index column, double value) {
    std::memcpy(&bytes[(row * width + column) * sizeof value], &value, sizeof value);
  };
  data.x.for_each({0, data.rows()}, put);
  for (Index row = 0; row < std::ssize(data.y); ++row)
    put(row, width - 1, data.y[row] == no_label ? missing_value : static_cast<double>(data.y[row]));
  return bytes;
}

LODEMILL_API std::string csv_header(const Dataset& data) {
  std::string text;
  for (Index column = 0; column < data.x.width(); ++column) {
    if (column > 0) text += ',';
    detail::append_field(text, data.schema.name(column));
  }
  if (!data.y.empty() || !data.schema.label.empty()) {
    text += ',';
    detail::append_field(text, data.schema.label.empty() ? "label" : data.schema.label);
  }
  return text + '\n';
}

LODEMILL_API std::string csv_rows(const Dataset& data) {
  data.check();
  std::string text;
  for (Index row = 0; row < data.rows(); ++row) {
    for (Index column = 0; column < data.x.width(); ++column) {
      if (column > 0) text += ',';
      const double value = data.x(row, column);
      if (std::isnan(value)) continue;
      if (data.schema.categorical(column)) {
        detail::append_field(text,
                             data.schema.columns[column].categories.at(static_cast<Index>(value)));
      } else {
        detail::append_number(text, value);
      }
    }
    if (!data.y.empty()) detail::append_field(text += ',', detail::label_text(data, row));
    text += '\n';
  }
  return text;
}

LODEMILL_API std::string libsvm_rows(const Dataset& data) {
  data.check();
  const SparseRows* const sparse = data.x.sparse();
  if (sparse == nullptr || std::ssize(data.y) != data.rows())
    detail::fail("libsvm text needs sparse rows with labels");
  std::string text;
  for (Index row = 0; row < data.rows(); ++row) {
    detail::append(text, data.y[row]);
    for (Index i = sparse->starts[row]; i < sparse->starts[row + 1]; ++i) {
      detail::append(text += ' ', sparse->columns[i]);
      detail::append_number(text += ':', sparse->values[i]);
    }
    text += '\n';
  }
  return text;
}

}  // namespace lodemill
