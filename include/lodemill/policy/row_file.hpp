#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "lodemill/core/error.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/data/dialect.hpp"
#include "lodemill/data/read_options.hpp"
#include "lodemill/parallel/agreement.hpp"
#include "lodemill/policy/loader.hpp"
#include "lodemill/policy/source.hpp"
#include "lodemill/policy/survey.hpp"

namespace lodemill::detail {

/// An open loader of any class. Everything above it is compiled once.
struct AnyLoader {
  bool indexed = false;
  ReadBytes read;
  std::function<void(const RowMap&, std::span<const Index>, const RowVisitor&)> rows_at;
};

using OpenLoader = AnyLoader (*)(const std::filesystem::path&);

template <Loader Policy>
AnyLoader open_loader(const std::filesystem::path& path) {
  const auto loader = std::make_shared<const Policy>(path);
  return {Policy::indexed, [loader](const auto&... arguments) { loader->read(arguments...); },
          [loader](const auto&... arguments) { loader->rows_at(arguments...); }};
}

/// A data file that the ranks have opened together: how it is written, and where its rows lie.
class RowFile {
 public:
  static constexpr Index default_block_bytes = Index{1} << 19;

  /// `schema`, if not null, is what the file is expected to hold. Collective.
  RowFile(const Context& context, const File& file, OpenLoader open, const Schema* schema = nullptr,
          Index block_bytes = default_block_bytes)
      : file_{agreed(context, file)}, source_{context, file}, loader_{open(source_.path())} {
    dialect_ = DialectProbe{head(), file, schema}.dialect();
    map_.syntax = dialect_.syntax;
    map_.blocks =
        Survey{context, loader_.read, dialect_, source_.size(), name()}.blocks(block_bytes);
    if (map_.rows() == 0) {
      fail(name(), dialect_.header.empty() ? ": the file has no rows" : ": a header, but no rows");
    }
    own_ = share({0, std::ssize(map_.blocks)}, context.size(), context.rank());
  }

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] std::string name() const { return file_.path.string(); }
  [[nodiscard]] const Dialect& dialect() const { return dialect_; }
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
  }

  /// Readies `rows_at`: builds the offsets, if the loader needs them. Collective.
  void index(const Context& context) {
    if (!loader_.indexed) return;
    const auto blocks = own_blocks();
    map_.offsets.assign(map_.rows() + 1, 0);
    parallel_for(context.threads(), std::ssize(blocks), [&](Index i, int /*thread*/) {
      read(blocks[i], [&](std::string_view text) {
        RowCursor cursor{text, map_.syntax};
        for (Index row = blocks[i].rows.begin; row < blocks[i].rows.end && cursor.next(); ++row) {
          map_.offsets[row] = blocks[i].bytes.begin + (cursor.row().data() - text.data());
        }
      });
    });
    all_reduce<Maximum>(context.ranks(), map_.offsets);
    map_.offsets.back() = map_.blocks.back().bytes.end;
  }

  /// Shows the rows with the given numbers, which must not fall.
  void rows_at(std::span<const Index> numbers, const RowVisitor& visit) const {
    loader_.rows_at(map_, numbers, visit);
  }

 private:
  static const File& agreed(const Context& context, const File& file) {
    Json settings = file.options.to_json();
    const std::string name = file.path.filename().string();
    settings["file"] = Json::binary({name.begin(), name.end()});
    require_same(context.ranks(), settings);
    return file;
  }

  /// Whole lines from the start of the file: a quarter megabyte, or more if they are very long.
  [[nodiscard]] std::string head() const {
    constexpr Index least_lines = 32;
    std::string text;
    for (Index size = Index{1} << 18;; size *= 4) {
      loader_.read({0, std::min(size, source_.size())},
                   [&](std::string_view bytes) { text = bytes; });
      if (size >= source_.size() || text.find('\0') != std::string::npos) return text;
      const Index lines = std::max(count_of('\n', text), count_of('\r', text));
      if (lines >= least_lines || size >= max_row_bytes) {
        if (lines == 0) fail(name(), ":1: the line is longer than ", max_row_bytes >> 20, " MiB");
        text.resize(text.find_last_of("\r\n") + 1);
        return text;
      }
    }
  }

  File file_;
  Source source_;
  AnyLoader loader_;
  Dialect dialect_;
  RowMap map_;
  Range own_;
};

}  // namespace lodemill::detail
