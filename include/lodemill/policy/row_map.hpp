#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/data/detail/row_cursor.hpp"

namespace lodemill {

/// Whole lines of a file, usually about 512 KiB, that can be parsed by themselves.
struct Block {
  Range bytes;
  Range rows;
  Index line = 1;  ///< The number of the first line.
};

/// The rows of consecutive blocks.
inline Range rows_of(std::span<const Block> blocks) {
  return blocks.empty() ? Range{} : Range{blocks.front().rows.begin, blocks.back().rows.end};
}

/// Where the rows of a file lie.
struct RowMap {
  RowSyntax syntax;
  std::vector<Block> blocks;  ///< In the file's order; each has rows.
  /// Where this rank's rows start, and then where the last ends; see `bytes_of`. Only an `indexed`
  /// loader gets these, and only before it is asked for single rows.
  Buffer<Index> offsets;
  Index first_indexed = 0;  ///< The row of the first offset.

  [[nodiscard]] Index rows() const { return blocks.empty() ? 0 : blocks.back().rows.end; }

  [[nodiscard]] const Block& block_of(Index row) const {
    return *std::ranges::upper_bound(blocks, row, {}, [](const Block& b) { return b.rows.end; });
  }

  /// The bytes of a row and any comments after it. Needs `offsets`.
  [[nodiscard]] Range bytes_of(Index row) const {
    const Index start = offsets[row - first_indexed];
    return {start, std::min(offsets[row - first_indexed + 1], start + 2 * max_row_bytes)};
  }

  /// The row that `text` starts with.
  [[nodiscard]] std::string_view first_row(std::string_view text) const {
    detail::RowCursor cursor{text, syntax};
    if (!cursor.next()) detail::fail("the file changed while it was being read");
    return cursor.row();
  }
};

/// Receives some bytes of a file, which are valid until it returns.
using TextVisitor = std::function<void(std::string_view)>;

/// Receives a row's index in the requested list, and its text.
using RowVisitor = std::function<void(Index, std::string_view)>;

}  // namespace lodemill
