#pragma once

#include <set>

#include "lodemill/data/detail/row_cursor.hpp"
#include "lodemill/io/detail/row_counter.hpp"
#include "lodemill/io/read_options.hpp"

namespace lodemill::detail {

/// The type of one field, as inferred from the head of a file.
struct FieldProfile {
  CellKind kind = CellKind::unknown;
  Counter counter = Counter::no;
  std::set<std::string, std::less<>> declared = {};  ///< Its categories, if the file lists them.
};

/// The syntax, header and column types of a data file.
struct Dialect {
  Format format = Format::csv;
  RowSyntax syntax;
  char point = '.';  ///< The decimal mark.
  MissingMarks marks;
  Index body = 0;                   ///< Where the rows start, after any title and header.
  Index body_line = 1;              ///< The line number at `body`.
  std::vector<std::string> header;  ///< The column names; empty without a header.
  std::string header_note = "no header: the first line is a row";
  std::vector<FieldProfile> profiles;
  std::vector<std::string> warnings;
};

/// The first whole lines of a file, from which its dialect is inferred.
struct FileHead {
  std::string_view text;
  std::string name;
  const ReadOptions& options;
  const Schema* schema;  ///< Null, or what the file is expected to hold.

  [[nodiscard]] Index line_at(Index offset, char newline) const {
    return 1 + std::ranges::count(text.substr(0, offset), newline);
  }
};

}  // namespace lodemill::detail
