#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/data/dataset.hpp"
#include "lodemill/data/detail/names.hpp"
#include "lodemill/io/detail/csv.hpp"
#include "lodemill/io/detail/row_file.hpp"
#include "lodemill/io/detail/vocabulary.hpp"

namespace lodemill::detail {

/// Parses consecutive blocks of a delimited file straight into columns.
class CsvReader {
 public:
  /// `ranks` agree on what each column holds. `schema` is null, or what the file must fit.
  CsvReader(const Communicator& ranks, int threads, const RowFile& file,
            std::span<const Block> blocks, const Schema* schema)
      : ranks_{ranks},
        threads_{threads},
        file_{file},
        blocks_{blocks},
        schema_{schema},
        plan_{CsvPlanner{file.dialect(), file.file(), schema}.plan()},
        rows_{rows_of(blocks)},
        values_(plan_.uses.size(), Buffer<double>(ranks.storage())),
        labels_(plan_.label ? rows_.size() : 0),
        thread_of_(blocks.size()) {}

  /// Collective.
  Dataset read() && {
    for (const Index field : plan_.features) values_[field].resize(rows_.size());
    for (const Index field : plan_.targets) values_[field].resize(rows_.size());
    if (plan_.weight) values_[*plan_.weight].resize(rows_.size());
    kept_.resize(schema_ != nullptr ? rows_.size() * plan_.kept.size() : 0);
    keeps_values_ = true;
    Dataset data = read_labels();
    std::vector<Values> features;
    for (const Index field : plan_.features) {
      const auto& categories = data.schema.columns[features.size()].categories;
      const auto codes = [&](int thread) {
        return codes_of(parsers_[thread].words(field), categories);
      };
      if (!categories.empty())
        remap_indices<double>(threads_, blocks_, thread_of_, values_[field], codes);
      features.emplace_back(std::move(values_[field]));
    }
    data.x = Features{std::move(features)};
    std::vector<Values> targets;
    for (const Index field : plan_.targets) {
      if (schema_ == nullptr) refuse_totals(field);
      targets.emplace_back(std::move(values_[field]));
      data.schema.targets.push_back(plan_.names[field]);
    }
    data.targets = Features{std::move(targets)};
    if (plan_.weight) data.weights = std::move(values_[*plan_.weight]);
    data.kept = std::move(kept_);
    if (schema_ != nullptr || !drops_unlabelled(plan_.missing)) return data;
    if (const Index count = all_reduce<Sum>(ranks_, Index{std::ranges::count(data.y, no_label)}))
      data.notes.push_back(concat(count, " row(s) have no label, so no classifier trains on them"));
    return data;
  }

  /// Checks all rows, but keeps only the schema and the labels. A row that `Missing::drop` leaves
  /// out gets `no_label`. Collective.
  Dataset read_labels() {
    // A second pass is needed only where the head of the file misleads.
    do {
      parse();
    } while (revise_plan());
    Dataset data;
    data.schema = {.fields = plan_.names,
                   .width = std::ssize(plan_.features),
                   .missing = plan_.missing,
                   .missing_values = file_.file().options.missing_values};
    data.notes = plan_.notes;
    data.notes.insert(data.notes.end(), file_.notes().begin(), file_.notes().end());
    for (const Index field : plan_.features) {
      data.schema.columns.push_back({plan_.names[field], words_of(vocabularies_[field])});
    }
    if (plan_.label) {
      data.schema.label = plan_.names[*plan_.label];
      data.schema.classes = Classes::named(words_of(vocabularies_[*plan_.label]));
      remap_indices<Label>(threads_, blocks_, thread_of_, labels_, [&](int thread) {
        return labels_of(parsers_[thread].words(*plan_.label), data.schema.classes);
      });
      data.y = std::move(labels_);
    }
    if (schema_ == nullptr) inspect(data);
    return data;
  }

 private:
  /// Adds the notes and warnings on categories and labels that matter for training.
  void inspect(Dataset& data) const {
    data.warnings = plan_.warnings;
    const auto inspect_words = [&](const std::string& name, const std::vector<std::string>& words) {
      const std::string where = "column " + quote(name);
      warn_of_spellings(words, where, data.warnings);
      for (const auto& word : words) {
        if (file_.dialect().marks.among_words(word))
          data.notes.push_back(concat(
              quote(word), " in ", where,
              " is quoted, so it is not taken as missing; if it is, name it in `missing_values`"));
      }
    };
    for (const auto& column : data.schema.columns) {
      inspect_words(column.name, column.categories);
      warn_of_dates(column.categories, "column " + quote(column.name), data.warnings);
    }
    inspect_words(data.schema.label, data.schema.classes.names);
    if (!plan_.label || plan_.declared_classes) return;
    data.label_error = continuous_label_error(
        vocabularies_[*plan_.label], "column " + quote(data.schema.label), continuous_label_cure);
  }

  /// Throws if the last row of a target is a spreadsheet's total, which would be a huge outlier.
  /// Collective.
  void refuse_totals(Index field) const {
    const Index last_row = all_reduce<Maximum>(ranks_, rows_.end) - 1;
    std::array<double, 2> sums{};  // Of the other rows, and of the last.
    double largest = 0;
    for (Index row = rows_.begin; row < rows_.end; ++row) {
      const double value = values_[field][row - rows_.begin];
      if (std::isnan(value)) continue;
      sums.at(row == last_row ? 1 : 0) += value;
      if (row != last_row) largest = std::max(largest, std::abs(value));
    }
    all_reduce<Sum>(ranks_, sums);
    largest = all_reduce<Maximum>(ranks_, largest);
    if (std::abs(sums[1]) > 4 * largest && std::abs(sums[1] - sums[0]) < 1e-4 * std::abs(sums[1]))
      fail(file_.name(), ": the last value of column ", quote(plan_.names[field]),
           " is the sum of the others; remove the row of totals");
  }

  void parse() {
    parsers_.clear();
    for (int thread = 0; thread < threads_; ++thread)
      parsers_.push_back({{file_.dialect(), plan_}});
    parallel_for(threads_, std::ssize(blocks_), [&](Index i, int thread) {
      thread_of_[i] = thread;
      file_.for_each_row(blocks_[i], [&](std::string_view text, Index row) {
        parsers_[thread].parse(text);
        keep(parsers_[thread], row - rows_.begin);
        if (!kept_.empty()) keep_text(text, row - rows_.begin);
      });
    });
    vocabularies_.assign(plan_.uses.size(), {});
    for (const auto& parser : parsers_) {
      for (Index field = 0; field < std::ssize(plan_.uses); ++field) {
        add_words(vocabularies_[field], parser.words(field));
      }
    }
    merge(ranks_, vocabularies_);
  }

  void keep(const CsvParser& parser, Index row) {
    bool dropped = false;
    if (keeps_values_) {
      for (const Index field : plan_.features) values_[field][row] = parser.cell(field);
      for (const Index field : plan_.targets) values_[field][row] = parser.cell(field);
      if (plan_.weight && (values_[*plan_.weight][row] = parser.cell(*plan_.weight)) < 0)
        fail("column ", quote(plan_.names[*plan_.weight]), ": a weight cannot be negative");
    } else if (plan_.missing == Missing::drop) {
      dropped = std::ranges::any_of(plan_.features,
                                    [&](Index field) { return std::isnan(parser.cell(field)); });
    }
    if (plan_.label) labels_[row] = dropped ? no_label : parser.label();
  }

  void keep_text(std::string_view text, Index row) {
    const auto cells = split_fields(text, file_.dialect().syntax);
    auto next = kept_.begin() + row * std::ssize(plan_.kept);
    for (const Index field : plan_.kept) *next++ = field < std::ssize(cells) ? cells[field] : "";
  }

  /// Checks each column's inferred type against all its values. Returns whether any type changed.
  bool revise_plan() {
    bool revised = false;
    for (const Index field : plan_.features) {
      Use& use = plan_.uses[field];
      const Use guess = use;
      if (guess == Use::undecided) {
        const CellTally seen = tally_of(field, false);
        if (seen.words + seen.maybe_missing > 0)
          use = seen.words == 0 && seen.numbers > 0 ? Use::number : Use::word;
        vocabularies_[field].clear();
      }
      if (guess == Use::word && !holds_categories(field)) use = Use::number;
      revised = revised || use != guess;
    }
    return revised;
  }

  [[nodiscard]] CellTally tally_of(Index field, bool each_once) const {
    CellTally tally;
    for (const auto& [word, count] : vocabularies_[field])
      tally.add(word, file_.dialect().marks, each_once ? 1 : count);
    return tally;
  }

  /// Whether most cells are words, and not just one mark for "missing" among many numbers. Throws
  /// if they are identifiers.
  [[nodiscard]] bool holds_categories(Index field) const {
    const CellTally all = tally_of(field, false);
    const CellTally distinct = tally_of(field, true);
    // A column that has nothing but a mark like `None` keeps it as its one category.
    if (all.kind() == CellKind::number ||
        (all.words > 0 && distinct.numbers >= 8 * (distinct.words + distinct.maybe_missing)))
      return false;
    const Index cells = all.numbers + all.words + all.maybe_missing;
    if (const Index different = std::ssize(vocabularies_[field]);
        looks_like_identifiers(different, cells) || different > max_categories) {
      fail(file_.name(), ": column ", quote(plan_.names[field]), " has ", different,
           " different words in ", cells, " rows, ",
           different > max_categories ? concat("and the limit is ", max_categories)
                                      : "like an identifier",
           "; leave it out with the `ignore` option");
    }
    return true;
  }

  const Communicator& ranks_;
  int threads_;
  const RowFile& file_;
  std::span<const Block> blocks_;
  const Schema* schema_;
  CsvPlan plan_;
  Range rows_;
  std::vector<Buffer<double>> values_;
  std::vector<std::string> kept_;
  bool keeps_values_ = false;
  std::vector<Label> labels_;
  std::vector<int> thread_of_;
  std::vector<PerThread<CsvParser>> parsers_;
  std::vector<Vocabulary> vocabularies_;
};

}  // namespace lodemill::detail
