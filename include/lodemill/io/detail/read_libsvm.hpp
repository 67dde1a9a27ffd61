#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/data/dataset.hpp"
#include "lodemill/data/detail/names.hpp"
#include "lodemill/io/detail/libsvm.hpp"
#include "lodemill/io/detail/row_file.hpp"
#include "lodemill/io/detail/vocabulary.hpp"

namespace lodemill::detail {

/// Throws if the options or the model refer to named columns, which a libsvm file lacks.
inline void require_libsvm_fits(const File& file, const Schema* schema) {
  const auto& options = file.options;
  const auto is_label = [](const ColumnName& column) {
    return !column.given() || column.name == "1" || column.number == 1;
  };
  if (!is_label(options.label) || !options.columns.empty() || !options.ignore.empty() ||
      !std::ranges::all_of(options.categorical, is_label) ||
      !std::ranges::all_of(options.target, is_label) || options.weight.given() ||
      !options.keep.empty()) {
    fail(file.path.string(), ": a libsvm file has no columns to name in the `label`, `columns`, ",
         "`ignore`, `categorical`, `weight`, `keep` or `target` option; its label or target is "
         "number 1");
  }
  if (options.missing_values)
    fail(file.path.string(), ": a libsvm file has no `missing_values`; an absent value is 0");
  if (schema != nullptr && schema->targets.size() > 1)
    fail(file.path.string(), ": the model has several targets, but a libsvm file has one");
  if (schema != nullptr && !schema->columns.empty()) {
    fail(file.path.string(), ": the model needs named columns, but this is a libsvm file");
  }
}

/// Adds a row's label to `labels`, and returns its index. Throws if the label is not numeric.
inline Index add_libsvm_label(std::string_view row, Dictionary& labels) {
  const auto label = libsvm_label(row);
  const Index known = labels.size();
  const Index code = labels.add(label);
  if (code == known) check_libsvm_label(label);
  if (code >= max_classes) fail("over ", max_classes, " different labels");
  return code;
}

/// An error message if the labels of a libsvm file look like a regression target, or else "".
inline std::string continuous_label_error(const Vocabulary& labels, const File& file) {
  if (!file.options.categorical.empty()) return "";
  return continuous_label_error(
      labels, "the labels of " + file.path.string(),
      "to predict them, set the `target` of a tree, an ensemble or a network to 1; if they are "
      "classes, set `categorical` to 1");
}

/// Parses consecutive blocks of a libsvm file straight into sparse rows.
class LibsvmReader {
 public:
  /// `ranks` agree on the classes and the width. With a `schema`, rows need no label.
  LibsvmReader(const Communicator& ranks, int threads, const RowFile& file,
               std::span<const Block> blocks, const Schema* schema)
      : ranks_{ranks},
        threads_{threads},
        file_{file},
        blocks_{blocks},
        labels_optional_{schema != nullptr || !file.file().options.labelled},
        rows_{rows_of(blocks)},
        regresses_{schema != nullptr ? !schema->targets.empty()
                                     : !file.file().options.target.empty()},
        labels_(regresses_ ? 0 : rows_.size()),
        targets_(regresses_ ? rows_.size() : 0),
        starts_(blocks.size() + 1),
        thread_of_(blocks.size()),
        workers_(threads) {}

  /// Collective.
  Dataset read() && {
    make_room();
    parallel_for(threads_, std::ssize(blocks_), [&](Index i, int thread) { parse(i, thread); });
    close_gaps();
    Index width = 0;
    std::vector<Vocabulary> labels(1);
    for (const auto& worker : workers_) {
      width = std::max(width, worker.width);
      add_words(labels[0], worker.labels);
    }
    merge(ranks_, labels);
    sparse_.values = std::move(values_);
    Dataset data{Features{std::move(sparse_), all_reduce<Maximum>(ranks_, width)}};
    data.schema.missing = file_.file().options.missing;
    if (regresses_) {
      data.targets = columns(std::move(targets_));
      data.schema.targets = {"y0"};
    } else if (file_.file().options.labelled) {
      data.schema.classes = Classes::named(words_of(labels[0]));
      remap_indices<Label>(threads_, blocks_, thread_of_, labels_, [&](int thread) {
        return labels_of(workers_[thread].labels, data.schema.classes);
      });
      data.y = std::move(labels_);
      if (!labels_optional_) {
        data.label_error = continuous_label_error(labels[0], file_.file());
        warn_of_spellings(data.schema.classes.names, "the labels", data.warnings);
      }
    }
    return data;
  }

 private:
  struct Worker {
    std::vector<Pair> pairs;
    Dictionary labels;
    Index width = 0;
  };

  /// Sizes the arrays. A block has at most one pair for each colon.
  void make_room() {
    parallel_for(threads_, std::ssize(blocks_), [&](Index i, int /*thread*/) {
      file_.read(blocks_[i], [&](std::string_view text) { starts_[i + 1] = count_of(':', text); });
    });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    sparse_.starts.resize(rows_.size() + 1);
    sparse_.columns.resize(starts_.back());
    values_.resize(starts_.back());
  }

  void parse(Index block, int thread) {
    thread_of_[block] = thread;
    Worker& worker = workers_[thread];
    Index place = starts_[block];
    file_.for_each_row(blocks_[block], [&](std::string_view text, Index row) {
      const bool unlabelled = labels_optional_ && libsvm_label(text).empty();
      if (regresses_) {
        if (!unlabelled) check_libsvm_label(libsvm_label(text));
        targets_[row - rows_.begin] = parse_number(libsvm_label(text)).value_or(missing_value);
      } else {
        labels_[row - rows_.begin] = unlabelled ? no_label : add_libsvm_label(text, worker.labels);
      }
      parse_libsvm_pairs(text, worker.pairs);
      if (place + std::ssize(worker.pairs) > starts_[block + 1]) {
        fail("the file changed while it was being read");
      }
      for (const Pair pair : worker.pairs) {
        sparse_.columns[place] = pair.column;
        values_[place++] = pair.value;
      }
      if (!worker.pairs.empty()) {
        worker.width = std::max<Index>(worker.width, worker.pairs.back().column + 1);
      }
      sparse_.starts[row - rows_.begin + 1] = place;
    });
  }

  /// Compacts the arrays: colons in comments and `qid`s have left unused room after their blocks.
  void close_gaps() {
    for (std::size_t i = 0; i < blocks_.size(); ++i) {
      const Range rows{blocks_[i].rows.begin - rows_.begin, blocks_[i].rows.end - rows_.begin};
      const Index target = sparse_.starts[rows.begin];
      if (target == starts_[i]) continue;
      const Index count = sparse_.starts[rows.end] - starts_[i];
      const auto move = [&](auto* data) {
        std::copy(data + starts_[i], data + starts_[i] + count, data + target);
      };
      move(sparse_.columns.data());
      move(values_.data());
      for (Index row = rows.begin; row < rows.end; ++row) {
        sparse_.starts[row + 1] -= starts_[i] - target;
      }
    }
    sparse_.columns.resize(sparse_.starts.back());
    values_.resize(sparse_.starts.back());
  }

  const Communicator& ranks_;
  int threads_;
  const RowFile& file_;
  std::span<const Block> blocks_;
  bool labels_optional_;
  Range rows_;
  SparseRows sparse_{Buffer<Index>(1, 0, ranks_.storage()), Buffer<std::int32_t>(ranks_.storage())};
  Buffer<double> values_{ranks_.storage()};
  bool regresses_;
  std::vector<Label> labels_;
  Buffer<double> targets_;
  std::vector<Index> starts_;
  std::vector<int> thread_of_;
  std::vector<PerThread<Worker>> workers_;
};

}  // namespace lodemill::detail
