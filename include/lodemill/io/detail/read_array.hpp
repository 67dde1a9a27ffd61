#pragma once

#include <unordered_map>
#include "lodemill/data/conform.hpp"
#include "lodemill/io/detail/array_file.hpp"
#include "lodemill/io/detail/csv_plan.hpp"
#include "lodemill/io/detail/vocabulary.hpp"

namespace lodemill::detail {

/// Makes rows of an `ArrayFile` into a `Dataset`, by the rules of delimited text: the options pick
/// the same columns, and equal values and names give an equal schema.
class ArrayReader {
 public:
  /// `schema` is null, or what the file must fit.
  ArrayReader(std::unique_ptr<ArrayFile> array, File file, const Schema* schema)
      : array_{std::move(array)}, file_{std::move(file)}, schema_{schema} {
    if (file_.options.skip != 0) fail(name(), ": an array has no lines to `skip`");
    const auto& marks = file_.options.missing_values || schema == nullptr
                            ? file_.options.missing_values
                            : schema->missing_values;
    if (marks) marks_ = MissingMarks{*marks};
    has_marks_ = marks.has_value();
    plan_ = CsvPlanner{dialect(), file_, schema}.plan();
    for (Index field = 0; field < std::ssize(plan_.names); ++field) {
      const bool used = plan_.uses[field] != Use::skip || std::ranges::count(plan_.kept, field) > 0;
      if (used && array_->rows(field) != rows())
        fail(name(), ": column ", quote(plan_.names[field]), " has ", array_->rows(field),
             " rows, and ", quote(plan_.names[plan_.features.front()]), " has ", rows(),
             "; leave one out with the `ignore` option");
    }
  }

  [[nodiscard]] Index rows() const { return array_->rows(plan_.features.front()); }
  [[nodiscard]] const CsvPlan& plan() const { return plan_; }
  [[nodiscard]] bool has_names() const { return !array_->names.empty(); }

  /// `ranks` agree on the categories and the classes of their `rows`. Collective.
  [[nodiscard]] Dataset read(const Communicator& ranks, Range rows) const {
    Dataset data;
    data.schema = {.fields = plan_.names,
                   .width = std::ssize(plan_.features),
                   .missing = plan_.missing,
                   .missing_values = file_.options.missing_values};
    data.notes = plan_.notes;
    data.notes.insert(data.notes.end(), array_->notes.begin() + 1, array_->notes.end());
    if (schema_ == nullptr) data.warnings = plan_.warnings;
    read_features(ranks, rows, data);
    data.targets = numbers(rows, plan_.targets);
    for (const Index field : plan_.targets) data.schema.targets.push_back(plan_.names[field]);
    if (plan_.weight && array_->has_words[*plan_.weight])
      fail(name(), ": the `weight` needs a column of numbers");
    if (plan_.weight) data.weights = numbers(rows, std::array{*plan_.weight}).column(0);
    if (plan_.label) read_labels(ranks, rows, data);
    if (schema_ == nullptr) return data;
    data.kept.resize(rows.size() * plan_.kept.size());
    for (std::size_t i = 0; i < plan_.kept.size(); ++i) {
      auto texts = array_->texts(rows, plan_.kept[i]);
      for (Index row = 0; row < rows.size(); ++row)
        data.kept[row * plan_.kept.size() + i] = std::move(texts[row]);
    }
    try {
      return conform(std::move(data), *schema_);
    } catch (const Error& error) {
      fail(name(), ": ", error.what());
    }
  }

 private:
  /// A column of labels or categories.
  struct Coded {
    Dictionary words;
    Buffer<std::int32_t> places;  ///< Each row's index in `words`, or -1 if missing.
    Vocabulary all;               ///< The words of all ranks.
  };

  [[nodiscard]] std::string name() const { return file_.path.string(); }

  [[nodiscard]] Dialect dialect() const {
    Dialect own;
    own.header = array_->names;
    own.header_note = array_->notes.front();
    own.syntax.fields = std::ssize(array_->has_words);
    for (Index field = 0; field < own.syntax.fields; ++field) {
      auto& profile = own.profiles.emplace_back(
          FieldProfile{array_->has_words[field] ? CellKind::word : CellKind::number});
      if (!has_names() || array_->has_words[field] || schema_ != nullptr) continue;
      std::vector<SampleRow> head;
      for (auto& text : array_->texts({0, std::min<Index>(1000, array_->rows(field))}, field))
        head.push_back({{std::move(text)}, {}});
      profile.counter = counter_in(head, 0, array_->names[field]);
    }
    return own;
  }

  /// The file's own values, unless `missing_values` must be replaced.
  [[nodiscard]] Features numbers(Range rows, std::span<const Index> fields) const {
    Features x = array_->numbers(rows, fields);
    if (!has_marks_) return x;
    std::vector<Values> columns;
    const auto replace = [&]<class T>(const T* values, Index stride) {
      Buffer<T> own(rows.size());
      for (Index row = 0; row < rows.size(); ++row)
        own[row] = marks_.is_mark(values[row * stride]) ? static_cast<T>(missing_value)
                                                        : values[row * stride];
      columns.emplace_back(std::move(own));
    };
    for (Index column = 0; column < x.width(); ++column) x.with_column(column, replace);
    return Features{std::move(columns)};
  }

  /// Encodes a numeric column, formatting each distinct value only once. Returns false if some are
  /// too large for a double.
  bool code_numbers(Range rows, Index field, Index limit, Coded& coded) const {
    const Values values = numbers(rows, std::array{field}).column(0);
    std::unordered_map<double, std::int32_t> known;
    std::array<std::int32_t, 256> small;  // The places of the small integers.
    small.fill(-1);
    bool exact = true;
    values.for_each({0, rows.size()}, [&](Index row, double value) {
      const bool is_small = is_category(value, small.size());
      std::int32_t& place = coded.places[row] =
          is_small ? small[static_cast<std::size_t>(value)] : -1;
      if (place >= 0 || std::isnan(value) || coded.words.size() > limit) return;
      exact = exact && std::abs(value) < 0x1p53;
      const auto [entry, added] = known.try_emplace(value);
      if (added)
        entry->second =
            static_cast<std::int32_t>(coded.words.add(number_text(value, values.single())));
      place = entry->second;
      if (is_small) small[static_cast<std::size_t>(value)] = place;
    });
    return exact;
  }

  /// Dictionary-encodes a column. Throws beyond `limit` distinct values. Collective.
  [[nodiscard]] Coded code(const Communicator& ranks, Range rows, Index field, Index limit) const {
    Coded coded{{}, Buffer<std::int32_t>(rows.size()), {}};
    if (array_->has_words[field] || !code_numbers(rows, field, limit, coded)) {
      coded.words = {};
      std::ranges::transform(array_->texts(rows, field), coded.places.begin(),
                             [&](const std::string& text) {
                               return marks_.among_words(text, true) || coded.words.size() > limit
                                          ? -1
                                          : static_cast<std::int32_t>(coded.words.add(text));
                             });
    }
    std::vector<Index> counts(coded.words.size() + 1);
    for (const std::int32_t place : coded.places) ++counts[place + 1];
    std::vector<Vocabulary> all(1);
    for (Index i = 0; i < coded.words.size(); ++i) all[0][coded.words.words()[i]] = counts[i + 1];
    if (coded.words.size() <= limit) merge(ranks, all);
    if (std::ssize(all[0]) > limit)
      fail(
          name(), ": column ", quote(plan_.names[field]), " has over ", limit,
          " different values; if they are real numbers to predict, name it in the `target` option");
    coded.all = std::move(all[0]);
    return coded;
  }

  void read_features(const Communicator& ranks, Range rows, Dataset& data) const {
    const auto is_coded = [&](Index field) {
      return array_->has_words[field] || plan_.uses[field] == Use::category;
    };
    std::vector<Index> numeric = plan_.features;
    std::erase_if(numeric, is_coded);
    data.x = numbers(rows, numeric);
    for (const Index field : plan_.features) data.schema.columns.push_back({plan_.names[field]});
    if (numeric.size() == plan_.features.size()) return;
    std::vector<Values> columns;
    Index next = 0;
    for (const Index field : plan_.features) {
      if (!is_coded(field)) {
        columns.push_back(data.x.column(next++));
        continue;
      }
      const Coded coded = code(ranks, rows, field, max_categories);
      if (plan_.uses[field] == Use::word &&
          looks_like_identifiers(std::ssize(coded.all), this->rows()))
        fail(name(), ": column ", quote(plan_.names[field]),
             " has a word for nearly each row, like an identifier; leave it out with the `ignore` "
             "option");
      const auto codes = codes_of(
          coded.words, data.schema.columns[columns.size()].categories = words_of(coded.all));
      Buffer<double> values(rows.size());
      std::ranges::transform(coded.places, values.begin(), [&](std::int32_t place) {
        return place < 0 ? missing_value : codes[place];
      });
      columns.emplace_back(std::move(values));
    }
    data.x = Features{std::move(columns)};
  }

  void read_labels(const Communicator& ranks, Range rows, Dataset& data) const {
    const Coded coded = code(ranks, rows, *plan_.label, max_classes);
    const std::string where = "column " + quote(data.schema.label = plan_.names[*plan_.label]);
    data.schema.classes = Classes::named(words_of(coded.all));
    const auto labels = labels_of(coded.words, data.schema.classes);
    data.y = large_vector<Label>(rows.size());
    for (Index row = 0; row < rows.size(); ++row) {
      if (coded.places[row] < 0 && !plan_.labels_optional && !drops_unlabelled(plan_.missing))
        fail(name(), ": row ", rows.begin + row + 1, ", ", where,
             ": the label is missing; set `missing` to drop to leave such rows out");
      data.y[row] = coded.places[row] < 0 ? no_label : labels[coded.places[row]];
    }
    if (schema_ == nullptr && !plan_.declared_classes)
      data.label_error = continuous_label_error(coded.all, where, continuous_label_cure);
  }

  std::unique_ptr<ArrayFile> array_;
  File file_;
  const Schema* schema_;
  MissingMarks marks_;
  bool has_marks_ = false;
  CsvPlan plan_;
};

}  // namespace lodemill::detail
