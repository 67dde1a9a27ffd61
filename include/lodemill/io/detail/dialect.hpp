#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lodemill/data/detail/row_cursor.hpp"
#include "lodemill/io/detail/row_counter.hpp"
#include "lodemill/io/detail/sample.hpp"
#include "lodemill/io/read_options.hpp"

namespace lodemill::detail {

/// What the head of a file shows of one field.
struct FieldProfile {
  CellKind kind = CellKind::unknown;
  Counter counter = Counter::no;
  std::set<std::string, std::less<>> declared = {};  ///< Its categories, if the file lists them.
};

/// How a file is written.
struct Dialect {
  Format format = Format::csv;
  RowSyntax syntax;
  char point = '.';
  MissingMarks marks;
  Index body = 0;                   ///< Where the rows start, after any title and header.
  Index body_line = 1;              ///< The line that starts there.
  std::vector<std::string> header;  ///< Empty without one.
  std::string header_note = "no header: the first line is a row";
  std::vector<FieldProfile> profiles;
  std::vector<std::string> warnings;
};

/// The head of a file, which is some whole lines from its start, and what is known beside it.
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
