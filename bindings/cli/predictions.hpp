#pragma once

#include <unordered_map>

#include "job.hpp"

namespace cli {

/// What the program writes for a batch of rows: each row's kept cells, its label, and its numbers.
class Predictions {
 public:
  Predictions(const Predictor& predictor, const lm::Dataset& batch, bool with_novelty, int threads)
      : labels{predictor.regresses() ? std::vector<lm::Label>{} : predictor.labels(batch, threads)},
        numbers{predictor.numbers ? predictor.numbers(batch, threads) : lm::RowMatrix{}},
        novelty{predictor.novelty ? predictor.novelty(batch, threads) : std::vector<double>{}},
        predictor_{predictor},
        batch_{batch},
        threads_{threads},
        spread_{predictor.spread ? predictor.spread(batch, threads) : lm::RowMatrix{}},
        kept_{std::ssize(batch.kept) / std::max<lm::Index>(1, batch.rows())},
        columns_{numbers.cols() + spread_.cols() + (with_novelty ? 1 : 0)} {}

  /// Whether `values` gives integers rather than doubles.
  static bool are_integers(const Predictor& predictor, bool with_novelty) {
    return !predictor.numbers && !with_novelty;
  }

  /// A line for each row, with commas between its cells in a CSV file, and else tabs. They are
  /// quoted if `output` is for a spreadsheet.
  [[nodiscard]] std::string lines(const std::filesystem::path& output) const {
    const auto ending = output.extension();
    const char between = ending == ".csv" || ending == ".CSV" ? ',' : '\t';
    const bool for_spreadsheet = between == ',' || ending == ".tsv";
    std::vector<std::string> pieces(threads_);
    lm::parallel_for(threads_, threads_, [&](lm::Index piece, int /*thread*/) {
      pieces[piece] =
          lines(lm::share({0, batch_.rows()}, threads_, piece), between, for_spreadsheet);
    });
    for (const std::string& piece : std::span{pieces}.subspan(1)) pieces.front() += piece;
    return std::move(pieces.front());
  }

  /// The same cells as the values of an array. A class that is a word is given by its index.
  [[nodiscard]] std::string values() const {
    return columns_ == 0 ? values_as<lm::Label>() : values_as<double>();
  }

  std::vector<lm::Label> labels;
  lm::RowMatrix numbers;
  std::vector<double> novelty;

 private:
  [[nodiscard]] double number(lm::Index row, lm::Index i) const {
    return i < numbers.cols()                    ? numbers(row, i)
           : i < numbers.cols() + spread_.cols() ? spread_(row, i - numbers.cols())
                                                 : novelty[row];
  }

  [[nodiscard]] std::string lines(lm::Range rows, char between, bool for_spreadsheet) const {
    const auto as_field = [&](const std::string& text) {
      return for_spreadsheet ? lm::csv_field(lm::printable(text)) : lm::printable(text);
    };
    std::unordered_map<lm::Label, std::string> shown;
    const auto text_of = [&](lm::Label label) -> const std::string& {
      const auto [known, is_new] = shown.try_emplace(label);
      if (!is_new) return known->second;
      return known->second = predictor_.names_classes
                                 ? as_field(predictor_.schema.classes.name(label))
                                 : std::to_string(label);
    };
    std::string text;
    text.reserve(rows.size() * (8 + 20 * columns_));
    for (lm::Index row = rows.begin; row < rows.end; ++row) {
      for (lm::Index i = 0; i < kept_; ++i)
        (text += as_field(batch_.kept[row * kept_ + i])) += between;
      if (!labels.empty()) (text += text_of(labels[row])) += between;
      for (lm::Index i = 0; i < columns_; ++i) {
        lm::append_real(text, number(row, i));
        text += between;
      }
      text.back() = '\n';
    }
    return text;
  }

  /// The integer in a kept `cell`. Throws unless it is one that `T` holds exactly.
  template <class T>
  static T exactly(const std::string& cell) {
    const auto value = lm::Classes::integer_value(cell);
    if (!value || (std::floating_point<T> && std::abs(*value) > lm::Label{1} << 53))
      throw lm::Error{"the array cannot hold the kept value \"" + lm::printable(cell) +
                      "\" exactly; write text"};
    return static_cast<T>(*value);
  }

  template <class T>
  [[nodiscard]] std::string values_as() const {
    std::vector<T> all;
    all.reserve(batch_.rows() * (kept_ + 1 + columns_));
    for (lm::Index row = 0; row < batch_.rows(); ++row) {
      for (lm::Index i = 0; i < kept_; ++i) all.push_back(exactly<T>(batch_.kept[row * kept_ + i]));
      if (!labels.empty()) all.push_back(static_cast<T>(labels[row]));
      for (lm::Index i = 0; i < columns_; ++i) all.push_back(static_cast<T>(number(row, i)));
    }
    return {reinterpret_cast<const char*>(all.data()), all.size() * sizeof(T)};
  }

  const Predictor& predictor_;
  const lm::Dataset& batch_;
  int threads_;
  lm::RowMatrix spread_;
  lm::Index kept_;
  lm::Index columns_;
};

}  // namespace cli
