#pragma once

#include "lodemill/core/error.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/data/detail/row_cursor.hpp"
#include "lodemill/io/detail/dialect.hpp"
#include "lodemill/kernels/detail/simd.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/parallel/transfers.hpp"
#include "lodemill/policy/detail/erased.hpp"
#include "lodemill/policy/row_map.hpp"

namespace lodemill::detail {

inline Index count_of(char letter, std::string_view whole) {
  return vectorized([=] {
    Index total = 0;
    std::string_view text = whole;
    // Counting in bytes lets the compiler compare a whole vector at a time.
    for (constexpr std::size_t step = 192; text.size() >= step; text.remove_prefix(step)) {
      unsigned char count = 0;
      for (std::size_t i = 0; i < step; ++i)
        count = static_cast<unsigned char>(count + int{text[i] == letter});
      total += count;
    }
    return total + std::ranges::count(text, letter);
  });
}

/// Callbacks for the rows that this rank scans. Only for formats without quoted fields.
struct RowCallbacks {
  std::function<void(Index pieces)> start;
  /// Called in row order within a piece. Pieces are in file order, across ranks too.
  std::function<void(Index piece, int thread, Index offset, std::string_view row)> visit;
};

/// Splits a file into blocks of whole rows. Each rank and thread scans only its own pieces.
///
/// A piece starts at a line start, which may lie within a quoted field. It is scanned assuming that
/// it does not. Only if some piece then ends within quotes are all rescanned with the opposite
/// assumption, and a pass over the results picks the right scan for each.
class BlockScanner {
 public:
  BlockScanner(const Context& context, const ReadBytes& read, const Dialect& dialect, Index size,
               std::string name, const RowCallbacks* callbacks)
      : context_{context},
        read_{read},
        dialect_{dialect},
        size_{size},
        name_{std::move(name)},
        callbacks_{callbacks} {}

  /// Collective.
  [[nodiscard]] std::vector<Block> blocks(Index piece_bytes) {
    const Index workers = all_reduce<Sum>(context_.ranks(), Index{context_.threads()});
    const Index wanted = std::min(ceil_div(size_ - dialect_.body, piece_bytes), max_pieces);
    const Index pieces = ceil_div(wanted, workers) * workers;
    const auto plain = scan_all(pieces, false);
    const bool rescan = std::ranges::any_of(plain.all(), &Piece::ends_in_quote);
    return join(plain.all(), rescan ? scan_all(pieces, true).all() : plain.all());
  }

  /// Notes on the lines that `blocks` skipped, but that a user may have meant as rows.
  [[nodiscard]] std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    const auto note = [&](SkippedLines lines, const char* what) {
      if (lines.count > 0)
        notes.push_back(concat(lines.count, what, ", the first on line ", lines.first));
    };
    note(empty_rows_, " row(s) with no value were passed over");
    note(commented_rows_, " row(s) that start with # were taken as comments");
    return notes;
  }

 private:
  /// Every rank holds all blocks, so their number is capped: beyond 32 GiB they get longer.
  static constexpr Index max_pieces = 1 << 16;

  struct Piece {
    Range bytes;
    Index lines = 0;
    Index rows = 0;            // The rows that start in the piece.
    Index resume = 0;          // The end of a row begun in an earlier piece.
    Index resume_lines = 0;    // The lines before `resume`.
    Index open_row_lines = 0;  // The lines before a row that ends in a later piece.
    bool ends_in_quote = false;
    SkippedLines empty_rows = {};
    SkippedLines commented_rows = {};
  };

  [[nodiscard]] RaggedArray<Piece> scan_all(Index pieces, bool in_quote) const {
    const Range own = share({0, pieces}, context_.size(), context_.rank());
    std::vector<Piece> scanned(own.size());
    if (callbacks_ != nullptr) callbacks_->start(own.size());
    parallel_for(context_.threads(), own.size(), [&](Index i, int thread) {
      const Range nominal = share({dialect_.body, size_}, pieces, own.begin + i);
      scanned[i] = scan({line_start(nominal.begin), line_start(nominal.end)}, in_quote, i, thread);
    });
    return all_gather(context_.ranks(), scanned);
  }

  /// The offset of the first line that starts at or after `offset`.
  [[nodiscard]] Index line_start(Index offset) const {
    if (offset == dialect_.body) return offset;
    for (Index from = offset - 1, window = 1024; from < size_; from += window, window *= 2) {
      if (from - offset > max_row_bytes) too_long(name_);
      auto found = std::string_view::npos;
      read_({from, std::min(size_, from + window)},
            [&](std::string_view text) { found = text.find(dialect_.syntax.newline); });
      if (found != std::string_view::npos) return from + static_cast<Index>(found) + 1;
    }
    return size_;
  }

  [[nodiscard]] Piece scan(Range bytes, bool in_quote, Index number, int thread) const {
    Piece piece{.bytes = bytes, .resume = bytes.begin, .ends_in_quote = in_quote};
    if (bytes.empty()) return piece;
    read_(bytes, [&](std::string_view text) {
      const char newline = dialect_.syntax.newline;
      RowCursor cursor{text, dialect_.syntax};
      if (in_quote) cursor.finish_quoted_row();
      piece.resume += cursor.place();
      piece.resume_lines = count_of(newline, text.substr(0, cursor.place()));
      for (; cursor.next(); ++piece.rows) {
        if (std::ssize(cursor.row()) > max_row_bytes) too_long(name_);
        if (callbacks_ == nullptr) continue;
        callbacks_->visit(number, thread, bytes.begin + (cursor.row().data() - text.data()),
                          cursor.row());
      }
      piece.lines = count_of(newline, text);
      piece.empty_rows = cursor.empty_rows();
      piece.commented_rows = cursor.commented_rows();
      piece.ends_in_quote = cursor.in_quote();
      if (piece.ends_in_quote && piece.rows > 0) piece.open_row_lines = cursor.lines_before();
    });
    return piece;
  }

  [[nodiscard]] std::vector<Block> join(std::span<const Piece> plain,
                                        std::span<const Piece> quoted) {
    std::vector<Block> blocks;
    Index rows = 0;
    Index line = dialect_.body_line;
    Index open_line = 0;
    Index open_since = 0;
    bool in_quote = false;
    for (std::size_t i = 0; i < plain.size(); ++i) {
      const Piece& piece = in_quote ? quoted[i] : plain[i];
      if (in_quote) {
        blocks.back().bytes.end = piece.resume;
        if (piece.resume - open_since > max_row_bytes) too_long(concat(name_, ':', open_line));
      }
      if (piece.rows > 0) {
        blocks.push_back({{piece.resume, piece.bytes.end},
                          {rows, rows + piece.rows},
                          line + piece.resume_lines});
        open_line = line + piece.open_row_lines;
        open_since = piece.bytes.end;
      }
      empty_rows_.add(piece.empty_rows, line);
      commented_rows_.add(piece.commented_rows, line);
      rows += piece.rows;
      line += piece.lines;
      in_quote = piece.ends_in_quote;
    }
    return blocks;
  }

  [[noreturn]] static void too_long(std::string_view place) {
    fail(place, ": a row is longer than the limit of ", max_row_bytes >> 20,
         " MiB, or a quote is never closed");
  }

  const Context& context_;
  const ReadBytes& read_;
  const Dialect& dialect_;
  Index size_;
  std::string name_;
  const RowCallbacks* callbacks_;
  SkippedLines empty_rows_;
  SkippedLines commented_rows_;
};

}  // namespace lodemill::detail
