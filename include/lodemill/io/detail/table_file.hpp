#pragma once

#include "lodemill/io/detail/npy_file.hpp"
#include "lodemill/io/detail/parse_blocks.hpp"
#include "lodemill/io/detail/read_array.hpp"

#ifdef LODEMILL_HDF5
#include "lodemill/io/detail/hdf5_file.hpp"
#endif

namespace lodemill::detail {

inline std::unique_ptr<ArrayFile> open_array(const File& file) {
  const auto path = file.on_disk();
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (error) fail(path.string(), ": ", error.message());
  if (!std::filesystem::is_regular_file(status))
    fail(path.string(), ": an array must be in a regular file");
  if (std::filesystem::is_empty(path)) fail(path.string(), ": the file is empty");
  if (file.format() == Format::npy) return std::make_unique<NpyFile>(path);
#ifdef LODEMILL_HDF5
  return std::make_unique<Hdf5File>(file);
#else
  fail(path.string(),
       ": this build of lodemill cannot read HDF5; link lodemill::hdf5, or install HDF5 and build "
       "it again");
#endif
}

/// One file of any format, opened by all ranks.
class TableFile {
 public:
  /// `schema` is null, or what the file must fit. Collective.
  TableFile(const Context& context, const File& file, OpenLoader open, const Schema* schema,
            bool may_be_empty)
      : context_{context}, file_{file}, schema_{schema} {
    if (file.is_one_text()) {
      text_.emplace(context, file, open, schema).may_be_empty = may_be_empty;
      text_->scan(context);
      return;
    }
    require_same_file(context, agreed(context, file).on_disk());
    auto array = open_array(file);
    bool has_rows = false;
    for (Index field = 0; field < std::ssize(array->has_words) && !has_rows; ++field)
      has_rows = array->rows(field) > 0;
    if (has_rows) array_rows_ = array_.emplace(std::move(array), file, schema).rows();
    if (rows() == 0 && !may_be_empty) fail(file.path.string(), ": the file has no rows");
  }

  [[nodiscard]] Index rows() const { return text_ ? text_->map().rows() : array_rows_; }

  /// Closes an array, of which a process can have only so many open. `read` opens it for each call.
  void close() { array_.reset(); }

  /// The number of pieces that the ranks divide among them: blocks of text, or rows of an array.
  [[nodiscard]] Index pieces() const { return text_ ? std::ssize(text_->map().blocks) : rows(); }

  /// The number of pieces that make about half a megabyte.
  [[nodiscard]] Index pieces_per_block() const {
    return text_ ? 1 : ceil_div(1 << 16, std::ssize(array_->plan().names));
  }

  /// The number of pieces that start before a row.
  [[nodiscard]] Index pieces_before(Index row) const {
    if (!text_) return std::clamp<Index>(row, 0, rows());
    const auto& blocks = text_->map().blocks;
    return std::ranges::lower_bound(blocks, row, {},
                                    [](const Block& block) { return block.rows.begin; }) -
           blocks.begin();
  }

  /// `ranks` agree on the schema of their `pieces`. Collective.
  [[nodiscard]] Dataset read(const Communicator& ranks, Range pieces) const {
    if (array_) return array_->read(ranks, pieces);
    if (!text_) return ArrayReader{open_array(file_), file_, schema_}.read(ranks, pieces);
    return parse_blocks(ranks, context_.threads(), *text_,
                        std::span{text_->map().blocks}.subspan(pieces.begin, pieces.size()),
                        schema_);
  }

  /// The `options` under which a later file has the same columns in the same roles.
  [[nodiscard]] ReadOptions same_columns(ReadOptions options) const {
    if (schema_ != nullptr || (text_ && text_->dialect().format != Format::csv)) return options;
    const CsvPlan plan =
        text_ ? CsvPlanner{text_->dialect(), text_->file(), nullptr}.plan() : array_->plan();
    if (plan.label) options.label = plan.names[*plan.label];
    options.columns.clear();
    for (const Index field : plan.features) {
      options.columns.emplace_back(plan.names[field]);
      if (plan.uses[field] == Use::word) options.categorical.emplace_back(plan.names[field]);
    }
    return options;
  }

 private:
  const Context& context_;
  File file_;
  const Schema* schema_;
  Index array_rows_ = 0;
  std::optional<RowFile> text_;
  std::optional<ArrayReader> array_;
};

}  // namespace lodemill::detail
