#pragma once

#include <filesystem>

#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/core/fields.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/data/schema.hpp"

namespace lodemill {

/// A column of a file, by name or by 1-based number. A string of digits is a number unless the
/// header has it as a name.
struct ColumnName {
  ColumnName() = default;
  ColumnName(std::string text) : name{std::move(text)} {}
  ColumnName(const char* text) : name{text} {}
  template <std::integral Number>
  ColumnName(Number place) : number{static_cast<Index>(place)} {}

  [[nodiscard]] bool given() const { return !name.empty() || number; }

  std::string name;
  std::optional<Index> number;
};

enum class Format { detect, csv, libsvm };
constexpr auto names_of(Format) { return std::array{"detect", "csv", "libsvm"}; }

/// How to read a file. Options that are not set are detected from its content.
struct ReadOptions {
  LODEMILL_FIELD(ColumnName, label,
                 "The label column, by name or by number from 1; by default the last") = {};
  LODEMILL_FIELD(std::vector<ColumnName>, columns,
                 "The feature columns; by default all but the label") = {};
  LODEMILL_FIELD(std::vector<ColumnName>, ignore, "Columns to leave out") = {};
  LODEMILL_FIELD(std::vector<ColumnName>, categorical,
                 "Numeric columns to treat as categorical") = {};
  LODEMILL_FIELD(std::optional<bool>, header,
                 "Whether the first row names the columns; by default detected") = {};
  LODEMILL_FIELD(std::optional<char>, delimiter,
                 "The character between fields, where a blank means any run of blanks and tabs; by "
                 "default detected") = {};
  LODEMILL_FIELD(Format, format, "Whether the file is delimited text or libsvm") = Format::detect;
  LODEMILL_FIELD(
      std::string, encoding,
      "The file's encoding, by its iconv name, such as windows-1252; by default UTF-8") = {};
  LODEMILL_FIELD(
      std::optional<Missing>, missing,
      "How to handle missing values that the method cannot use; by default an error") = {};
  LODEMILL_FIELD(bool, labelled, "Whether the file has a label column") = true;
  LODEMILL_FIELD(std::vector<ColumnName>, target,
                 "The columns of real targets to predict, in place of a label column") = {};
  LODEMILL_FIELD(Index, skip, "The number of leading lines to skip") = 0;
  LODEMILL_FIELD(
      std::optional<std::vector<std::string>>, missing_values,
      "The words and numbers that mean missing, such as -9999; by default NA, ? and the like") = {};
  LODEMILL_FIELD(ColumnName, weight,
                 "The column of each row's weight in training, or of its mass in a catalogue of "
                 "clusters; it is no feature") = {};
  LODEMILL_FIELD(std::vector<ColumnName>, keep,
                 "Columns, such as an identifier, whose text is copied to the predictions; they "
                 "are no features") = {};
};

/// A data file, and how to read it.
struct File {
  template <std::convertible_to<std::filesystem::path> Path>
  File(const Path& where, ReadOptions how = {}) : path(where), options{std::move(how)} {}

  std::filesystem::path path;
  ReadOptions options;
  std::shared_ptr<const detail::Descriptor> copy;  ///< The plain text, once `spool` has stored it.
};

}  // namespace lodemill
