#pragma once

#include "lodemill/core/error.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/io/detail/block_scanner.hpp"
#include "lodemill/io/detail/dialect_probe.hpp"
#include "lodemill/io/detail/settings.hpp"
#include "lodemill/io/detail/source.hpp"
#include "lodemill/io/read_options.hpp"
#include "lodemill/parallel/detail/agreement.hpp"
#include "lodemill/parallel/detail/homes.hpp"
#include "lodemill/policy/loader.hpp"

namespace lodemill::detail {

/// Returns `file`, and throws unless all ranks give the same name and options. Collective.
inline const File& agreed(const Context& context, const File& file) {
  Json settings = settings_of(file.options);
  const std::string name = file.path.filename().string();
  settings["file"] = Json::binary({name.begin(), name.end()});
  require_same(context.ranks(), settings);
  return file;
}

/// A data file opened by all ranks, with its dialect and the positions of its rows.
class RowFile {
 public:
  static constexpr Index default_block_bytes = Index{1} << 19;

  /// Infers the dialect. `schema`, if not null, is what the file is expected to hold. The rows are
  /// known once `scan` or `adopt` has run. Collective.
  RowFile(const Context& context, const File& file, OpenLoader open, const Schema* schema = nullptr)
      : file_{agreed(context, file)},
        source_{context, file},
        loader_{open(source_.path())},
        storage_{context.ranks().storage()} {
    dialect_ = DialectProbe{{head(), name(), file_.options, schema}}.dialect();
    map_.syntax = dialect_.syntax;
  }

  /// Finds the blocks. Collective.
  void scan(const Context& context, Index block_bytes = default_block_bytes,
            const RowCallbacks* callbacks = nullptr) {
    BlockScanner scanner{context, loader_.read, dialect_, source_.size(), name(), callbacks};
    adopt(context, scanner.blocks(block_bytes));
    notes_ = scanner.notes();
    if (map_.rows() == 0 && !may_be_empty) {
      fail(name(), dialect_.header.empty() ? ": the file has no rows" : ": a header, but no rows");
    }
  }

  void adopt(const Context& context, std::vector<Block> blocks) {
    map_.blocks = std::move(blocks);
    own_ = share({0, std::ssize(map_.blocks)}, context.size(), context.rank());
  }

  /// Takes the byte offset of each row of this rank's blocks.
  void adopt(Buffer<Index> offsets) {
    map_.offsets = std::move(offsets);
    map_.first_indexed = rows_of(own_blocks()).begin;
    map_.offsets.push_back(own_.empty() ? 0 : own_blocks().back().bytes.end);
  }

  /// Gives every rank all offsets, if there are any. Collective.
  void replicate_offsets(const Communicator& ranks) {
    if (map_.offsets.empty()) return;
    map_.offsets = all_gather(ranks, own_offsets()).take();
    map_.first_indexed = 0;
    map_.offsets.push_back(map_.blocks.back().bytes.end);
  }

  [[nodiscard]] std::span<const Index> own_offsets() const {
    return std::span{map_.offsets}.first(map_.offsets.size() - 1);
  }

  /// Which rank's blocks have which rows. Collective.
  [[nodiscard]] Homes homes(const Communicator& ranks) const {
    return Homes::of_counts(ranks, rows_of(own_blocks()).size());
  }

  bool may_be_empty = false;  ///< If false, a file without rows is an error.

  [[nodiscard]] bool indexed() const { return loader_.indexed; }
  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] std::string name() const { return file_.path.string(); }
  [[nodiscard]] const Dialect& dialect() const { return dialect_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const RowMap& map() const { return map_; }

  /// This rank's share of the blocks.
  [[nodiscard]] std::span<const Block> own_blocks() const {
    return std::span{map_.blocks}.subspan(own_.begin, own_.size());
  }

  void read(const Block& block, const TextVisitor& visit) const {
    loader_.read(block.bytes, visit);
  }

  /// Calls `parse(text, row)` for each row of a block. Its errors get the file and the line.
  template <class Parse>
  void for_each_row(const Block& block, Parse parse) const {
    Index row = block.rows.begin;
    read(block, [&](std::string_view text) {
      detail::for_each_row(text, map_.syntax, name(), block.line, [&](std::string_view line) {
        if (row == block.rows.end) fail("the file changed while it was being read");
        parse(line, row++);
      });
    });
    if (row != block.rows.end) fail(name(), ": the file changed while it was being read");
    storage_.trim();
  }

  /// Builds the offsets, which an `indexed` loader needs for `rows_at`.
  void index(const Context& context) {
    const auto blocks = own_blocks();
    const Range own = rows_of(blocks);
    Buffer<Index> offsets(own.size() + 1);
    offsets.pop_back();  // Leaves capacity for the offset that ends the last row.
    parallel_for(context.threads(), std::ssize(blocks), [&](Index i, int /*thread*/) {
      read(blocks[i], [&](std::string_view text) {
        RowCursor cursor{text, map_.syntax};
        for (Index row = blocks[i].rows.begin; row < blocks[i].rows.end; ++row) {
          if (!cursor.next()) fail(name(), ": the file changed while it was being read");
          offsets[row - own.begin] = blocks[i].bytes.begin + (cursor.row().data() - text.data());
        }
      });
    });
    adopt(std::move(offsets));
  }

  /// Visits the rows at `numbers`, which must be sorted. Errors get the file and the line.
  void rows_at(std::span<const Index> numbers, const RowVisitor& visit) const {
    loader_.rows_at(map_, numbers, [&](Index place, std::string_view text) {
      try {
        visit(place, text);
      } catch (const Error& error) {
        for_each_row(map_.block_of(numbers[place]), [&](std::string_view /*text*/, Index row) {
          if (row == numbers[place]) fail(error.what());
        });
        throw;
      }
    });
  }

 private:
  /// Whole lines from the start of the file: a quarter megabyte, or more if they are very long.
  [[nodiscard]] std::string head() const {
    std::string text;
    for (Index size = Index{1} << 18;; size *= 4) {
      loader_.read({0, std::min(size, source_.size())},
                   [&](std::string_view bytes) { text = bytes; });
      if (size >= source_.size() || text.find('\0') != std::string::npos) return text;
      if (size >= max_row_bytes || DialectProbe::is_enough(text, file_.options.skip)) {
        if (text.find_first_of("\r\n") == std::string::npos)
          fail(name(), ":1: the line is longer than ", max_row_bytes >> 20, " MiB");
        text.resize(text.find_last_of("\r\n") + 1);
        return text;
      }
    }
  }

  File file_;
  Source source_;
  AnyLoader loader_;
  Storage storage_;
  Dialect dialect_;
  RowMap map_;
  Range own_;
  std::vector<std::string> notes_;
};

}  // namespace lodemill::detail
