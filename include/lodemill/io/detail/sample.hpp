#pragma once

#include "lodemill/core/index.hpp"
#include "lodemill/data/detail/number.hpp"
#include "lodemill/io/detail/fields.hpp"

namespace lodemill::detail {

/// A row from the head of a file, cut into its fields.
struct SampleRow {
  std::vector<std::string> cells;
  Range bytes;
};

/// Up to 1,000 rows of `head` from the offset `start`. If `brief`, the limit falls to 64 rows after
/// 64 KiB, and to 16 after 256 KiB.
inline std::vector<SampleRow> sample_of(std::string_view head, Index start, const RowSyntax& syntax,
                                        bool brief) {
  std::vector<SampleRow> rows;
  RowCursor cursor{head.substr(start), syntax};
  while (rows.size() < (!brief || cursor.place() < 1 << 16 ? 1000U
                        : cursor.place() < 1 << 18         ? 64U
                                                           : 16U) &&
         cursor.next()) {
    rows.push_back({split_fields(cursor.row(), syntax),
                    {cursor.row().data() - head.data(), start + cursor.place()}});
  }
  return rows;
}

/// Removes the first line from `text`, and returns it without the blanks around it.
inline std::string_view take_line(std::string_view& text, char newline) {
  auto line = text.substr(0, text.find(newline));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  line.remove_prefix(std::min(line.find_first_not_of(" \t\r"), line.size()));
  return line.substr(0, line.find_last_not_of(" \t\r") + 1);
}

/// The most common number of fields, and the fraction of the rows that have it.
inline std::pair<Index, double> usual_fields(std::span<const SampleRow> rows) {
  std::map<Index, Index> counts;
  std::pair<Index, Index> best;
  for (const auto& row : rows) {
    const Index fields = std::ssize(row.cells);
    if (++counts[fields] > best.second) best = {fields, counts[fields]};
  }
  return {best.first,
          rows.empty() ? 0 : static_cast<double>(best.second) / static_cast<double>(rows.size())};
}

enum class CellKind { unknown, number, word };

/// Counts the numbers, words and possible missing-value marks in a column.
struct CellTally {
  void add(std::string_view cell, const MissingMarks& marks, Index times = 1) {
    if (marks.among_words(cell)) return;
    (looks_numeric(cell) ? numbers : marks.among_numbers(cell) ? maybe_missing : words) += times;
  }

  /// The majority kind. A mark like `None` counts as a word only if there are other words.
  [[nodiscard]] CellKind kind() const {
    if (words == 0) return numbers == 0 ? CellKind::unknown : CellKind::number;
    return numbers >= words + maybe_missing ? CellKind::number : CellKind::word;
  }

  Index numbers = 0;
  Index words = 0;
  Index maybe_missing = 0;
};

/// The majority kind of a column's cells, among the rows that have at least `fields` fields.
inline CellKind column_kind(std::span<const SampleRow> rows, Index fields, Index column,
                            const MissingMarks& marks) {
  CellTally tally;
  for (const auto& row : rows) {
    if (std::ssize(row.cells) >= fields) tally.add(row.cells[column], marks);
  }
  return tally.kind();
}

}  // namespace lodemill::detail
