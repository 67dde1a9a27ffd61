#pragma once

#include <atomic>

#include "lodemill/data/detail/names.hpp"
#include "lodemill/io/detail/catalog.hpp"
#include "lodemill/io/detail/libsvm_check.hpp"
#include "lodemill/io/detail/read_csv.hpp"
#include "lodemill/io/detail/read_libsvm.hpp"
#include "lodemill/io/detail/row_file.hpp"

namespace lodemill::detail {

/// Parses every row, since only a whole column shows whether it is numeric or categorical.
inline Catalog catalogue_csv(const Context& context, RowFile& file, bool with_offsets) {
  file.scan(context);
  Dataset data =
      CsvReader{context.ranks(), context.threads(), file, file.own_blocks(), nullptr}.read_labels();
  const Range own = rows_of(file.own_blocks());
  if (std::ssize(data.y) != own.size()) fail("the rows have no labels to train on");
  Catalog catalog{std::move(data.schema), std::move(data.notes), std::move(data.warnings),
                  std::move(data.label_error)};
  catalog.schema.check();
  Buffer<std::uint16_t> classes(own.size());
  std::ranges::transform(data.y, classes.begin(), [&](Label label) {
    return label == no_label ? Catalog::dropped
                             : static_cast<std::uint16_t>(catalog.schema.classes.index(label));
  });
  data.y = std::vector<Label>{};
  catalog.set_rows(file.homes(context.ranks()), std::move(classes));
  if (with_offsets) file.index(context);
  return catalog;
}

/// Records the label and the offset of each row of a libsvm file during the block scan.
class LibsvmCataloguer {
 public:
  LibsvmCataloguer(const Context& context, RowFile& file, bool check_pairs)
      : context_{context},
        file_{file},
        check_pairs_{check_pairs},
        labels_(context.threads()),
        pairs_(context.threads()) {}

  /// Collective.
  Catalog catalogue(bool with_offsets) && {
    require_libsvm_fits(file_.file(), nullptr);
    const RowCallbacks callbacks{[this](Index pieces) { pieces_.resize(pieces); },
                                 [this](auto... row) { note(row...); }};
    file_.scan(context_, RowFile::default_block_bytes, &callbacks);
    if (any_of(context_.ranks(), bad_row_)) report_bad_row();

    std::vector<Vocabulary> names(1);
    for (const auto& labels : labels_) add_words(names[0], labels);
    merge(context_.ranks(), names);
    Catalog catalog;
    catalog.schema = {.classes = Classes::named(words_of(names[0])),
                      .sparse = true,
                      .missing = file_.file().options.missing};
    catalog.schema.check();
    catalog.label_error = continuous_label_error(names[0], file_.file());
    warn_of_spellings(catalog.schema.classes.names, "the labels", catalog.warnings);

    std::vector<std::vector<std::uint16_t>> classes(labels_.size());
    for (std::size_t thread = 0; thread < labels_.size(); ++thread) {
      for (const Label label : labels_of(labels_[thread], catalog.schema.classes)) {
        classes[thread].push_back(static_cast<std::uint16_t>(catalog.schema.classes.index(label)));
      }
    }
    const Homes homes = file_.homes(context_.ranks());
    catalog.set_rows(homes, join<std::uint16_t>(homes, [&](const Piece& piece, RowEntry row) {
                       return classes[piece.thread][row.label];
                     }));
    if (with_offsets)
      file_.adopt(join<Index>(
          homes, [](const Piece& piece, RowEntry row) { return piece.start + row.offset; }));
    return catalog;
  }

 private:
  struct RowEntry {
    std::uint32_t offset;  // In bytes from the piece's first row.
    std::uint16_t label;   // An index into the dictionary of the piece's thread.
  };

  struct Piece {
    int thread = 0;
    Index start = 0;
    std::vector<RowEntry> rows;
  };

  void note(Index number, int thread, Index offset, std::string_view row) {
    Piece& piece = pieces_[number];
    if (piece.rows.empty()) std::tie(piece.thread, piece.start) = std::pair{thread, offset};
    try {
      if (bad_row_.load(std::memory_order_relaxed)) return;
      const auto label = static_cast<std::uint16_t>(add_libsvm_label(row, labels_[thread]));
      if (check_pairs_) check_libsvm_pairs(row, pairs_[thread]);
      piece.rows.push_back({static_cast<std::uint32_t>(offset - piece.start), label});
    } catch (const Error&) {
      bad_row_ = true;
    }
  }

  /// The scan does not know line numbers yet, so the row is looked for again.
  [[noreturn]] void report_bad_row() const {
    Dictionary labels;
    std::vector<Pair> pairs;
    for (const Block& block : file_.own_blocks()) {
      file_.for_each_row(block, [&](std::string_view row, Index /*number*/) {
        add_libsvm_label(row, labels);
        check_libsvm_pairs(row, pairs);
      });
    }
    context_.ranks().check_peers();
    fail(file_.name(), ": over ", max_classes, " different labels");
  }

  /// `value(piece, row)` for the rows of this rank's blocks, of which others may have scanned some.
  template <class T, class Value>
  Buffer<T> join(const Homes& homes, Value value) const {
    Index own = 0;
    for (const auto& piece : pieces_) own += std::ssize(piece.rows);
    Buffer<T> values(own + 1);
    values.pop_back();  // Leaves capacity for the offset that ends the last row.
    auto out = values.begin();
    for (const auto& piece : pieces_) {
      for (const RowEntry row : piece.rows) *out++ = value(piece, row);
    }
    return homes.send_home(std::move(values), global_range(context_.ranks(), own).begin);
  }

  const Context& context_;
  RowFile& file_;
  bool check_pairs_;
  std::vector<PerThread<Dictionary>> labels_;
  std::vector<PerThread<std::vector<Pair>>> pairs_;
  std::vector<PerThread<Piece>> pieces_;
  std::atomic<bool> bad_row_ = false;
};

/// Scans a file for its schema and labels, and `with_offsets` also for its row offsets. `check_all`
/// validates every row now, for a method that may never parse some. Collective.
inline Catalog catalogue(const Context& context, RowFile& file, bool with_offsets, bool check_all) {
  return file.dialect().format == Format::csv
             ? catalogue_csv(context, file, with_offsets)
             : LibsvmCataloguer{context, file, check_all}.catalogue(with_offsets);
}

}  // namespace lodemill::detail
