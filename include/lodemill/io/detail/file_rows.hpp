#pragma once

#include <filesystem>

#include "lodemill/core/detail/sorted_set.hpp"
#include "lodemill/io/detail/index_file.hpp"
#include "lodemill/io/detail/row_source.hpp"
#include "lodemill/io/read.hpp"

namespace lodemill::detail {

/// The rows of a file, each parsed when it is asked for. Memory holds only the catalog and the
/// loader's index: 10 bytes for each row of this rank's blocks.
class FileRows final : public RowSource {
 public:
  /// `index` is the path of the cached index, or empty. See `catalogue` for `check_all`.
  /// Collective.
  FileRows(const Context& context, const File& file, OpenLoader open,
           const std::filesystem::path& index, bool check_all)
      : RowSource{context}, file_{context, refusing_missing(file), open} {
    catalog_ = index.empty() ? catalogue(context, file_, file_.indexed(), check_all)
                             : IndexFile{context, index, file_}.open();
    all_read_ = file_.dialect().format == Format::csv;
    if (file_.dialect().format != Format::csv) return;
    plan_ = CsvPlanner{file_.dialect(), file_.file(), nullptr}.plan();
    for (Index feature = 0; feature < catalog_.schema.width; ++feature) {
      plan_->uses[plan_->features[feature]] =
          catalog_.schema.categorical(feature) ? Use::category : Use::number;
    }
  }

  void replicate() override {
    replicated_ = true;
    catalog_.classes = all_gather(ranks_, catalog_.classes).take();
    catalog_.rows = Homes::all_on(ranks_, ranks_.rank(), catalog_.rows.total());
    file_.replicate_offsets(ranks_);
  }

  [[nodiscard]] Index parts() const override { return std::ssize(file_.own_blocks()); }

  void read_part(Index part, const PairVisitor& visit) const override {
    RowParser parser{*this};
    file_.for_each_row(file_.own_blocks()[part], [&](std::string_view text, Index row) {
      if (const RowTag tag = catalog_.tag(row); tag.index != Catalog::dropped)
        visit(tag, parser.parse(text));
    });
  }

 private:
  void own_rows_at(std::span<const Index> numbers, const PairVisitor& visit) const override {
    RowParser parser{*this};
    file_.rows_at(numbers, [&](Index place, std::string_view text) {
      visit(catalog_.tag(numbers[place]), parser.parse(text));
    });
  }

  static File refusing_missing(File file) {
    if (!file.options.labelled) fail("the rows have no labels to train on");
    if (!file.options.target.empty())
      fail("a linear method predicts classes, and takes no `target`");
    file.options.missing = file.options.missing.value_or(Missing::error);
    return file;
  }

  /// One thread's parser from a row's text to its (feature, value) pairs.
  class RowParser {
   public:
    explicit RowParser(const FileRows& rows)
        : rows_{rows}, codes_(rows.catalog_.schema.columns.size()) {
      if (rows.plan_) csv_.emplace(rows.file_.dialect(), *rows.plan_);
    }

    std::span<const Pair> parse(std::string_view text) {
      if (!csv_ || !rows_.plan_) {
        parse_libsvm_pairs(text, pairs_);
        return pairs_;
      }
      csv_->parse(text);
      pairs_.clear();
      for (Index feature = 0; feature < std::ssize(codes_); ++feature) {
        const Index field = rows_.plan_->features[feature];
        double value = csv_->cell(field);
        if (rows_.catalog_.schema.categorical(feature) && !std::isnan(value)) {
          value = category_of(feature, csv_->words(field), static_cast<Index>(value));
        }
        pairs_.push_back({static_cast<std::int32_t>(feature), value});
      }
      return pairs_;
    }

   private:
    /// Maps the parser's dictionary index to the schema's. A new word always has the next index.
    double category_of(Index feature, const Dictionary& seen, Index word) {
      auto& codes = codes_[feature];
      if (word == std::ssize(codes)) {
        const auto& all = rows_.catalog_.schema.columns[feature].categories;
        codes.push_back(static_cast<double>(index_in(all, seen.words()[word])));
      }
      return codes[word];
    }

    const FileRows& rows_;
    std::optional<CsvParser> csv_;
    std::vector<std::vector<double>> codes_;
    std::vector<Pair> pairs_;
  };

  RowFile file_;
  std::optional<CsvPlan> plan_;
};

LODEMILL_API std::shared_ptr<RowSource> open_file_rows(const Context& context, const File& file,
                                                       OpenLoader open,
                                                       const std::filesystem::path& index,
                                                       bool check_all) {
  return std::make_shared<FileRows>(context, file, open, index, check_all);
}

}  // namespace lodemill::detail
