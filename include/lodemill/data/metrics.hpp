#pragma once

#include "lodemill/data/dataset.hpp"
#include "lodemill/data/detail/ranking.hpp"
#include "lodemill/data/row_matrix.hpp"

namespace lodemill {

namespace detail {
struct ScoresMessage;
}

/// The counts behind one class's precision and recall.
struct ClassScore {
  std::string name = {};
  Index actual = 0;     ///< Rows of this class.
  Index predicted = 0;  ///< Rows predicted as this class.
  Index correct = 0;    ///< True positives.

  [[nodiscard]] std::optional<double> precision() const { return ratio(correct, predicted); }
  [[nodiscard]] std::optional<double> recall() const { return ratio(correct, actual); }

  static std::optional<double> ratio(Index part, Index whole) {
    if (whole == 0) return {};
    return static_cast<double>(part) / static_cast<double>(whole);
  }
};

/// A model's numbers for the classes of some rows: probabilities, or values that only rank them.
/// A single column is that of the second class.
struct ClassValues {
  RowMatrix values;
  bool probabilities = false;
};

/// The probabilities of a model that has them, and else its decision values or outputs.
template <class Model>
ClassValues class_values(const Model& model, const Dataset& data, int threads = 1) {
  if constexpr (requires { model.decision_values(data); }) {
    if (!model.has_probabilities()) return {model.decision_values(data, threads)};
  } else if constexpr (requires { model.has_probabilities(); }) {
    if (!model.has_probabilities()) return {model.outputs(data, threads)};
  }
  if constexpr (requires { model.probabilities(data); })
    return {model.probabilities(data, threads), true};
  return {};
}

/// The scores of a classifier, over any number of batches. Classes are matched by name, and each
/// row counts once, whatever its weight.
class Scores {
 public:
  /// `classes` are those of the model.
  explicit Scores(const Classes& classes) : model_{classes} {
    for (const auto& name : classes.names) place_of(name);
  }

  /// Scores the predictions for the rows of `truth`. Rows without a label are skipped. The
  /// `log_loss` and the `auc` need the model's `numbers`.
  LODEMILL_API void add(std::span<const Label> predictions, const Dataset& truth,
                        const ClassValues& numbers = {});

  /// Adds the rows that `other` has scored for a model with the same classes.
  LODEMILL_API void add(const Scores& other);

  void add(const ClassScore& other) {
    auto& own = classes_[place_of(other.name)];
    own.actual += other.actual;
    own.predicted += other.predicted;
    own.correct += other.correct;
  }

  /// The model's classes, and then any that only the scored rows have.
  [[nodiscard]] const std::vector<ClassScore>& classes() const { return classes_; }

  [[nodiscard]] const Classes& model_classes() const { return model_; }
  [[nodiscard]] Index rows() const { return sum(&ClassScore::actual); }

  /// The fraction of correct predictions, if any rows were scored.
  [[nodiscard]] std::optional<double> accuracy() const {
    return ClassScore::ratio(sum(&ClassScore::correct), rows());
  }

  /// A cell of the confusion matrix. `actual` and `predicted` are indices into `classes()`.
  [[nodiscard]] Index confusion(Index actual, Index predicted) const {
    const auto found = confusion_.find({actual, predicted});
    return found == confusion_.end() ? 0 : found->second;
  }

  /// The mean of minus the logarithm of the true class's probability, which counts as at least
  /// 1e-15.
  [[nodiscard]] std::optional<double> log_loss() const {
    return loss_rows_ > 0 ? std::optional{loss_ / static_cast<double>(loss_rows_)} : std::nullopt;
  }

  /// The area under the ROC curve. For over two classes, the mean of each class against the rest.
  [[nodiscard]] LODEMILL_API std::optional<double> auc() const;

 private:
  friend struct detail::ScoresMessage;

  LODEMILL_API void add_numbers(const ClassValues& numbers, Index row, Index actual);
  LODEMILL_API Index place_of(const std::string& name);

  [[nodiscard]] Index sum(Index ClassScore::*count) const {
    Index total = 0;
    for (const auto& score : classes_) total += score.*count;
    return total;
  }

  Classes model_;
  std::vector<ClassScore> classes_;
  std::map<std::string, Index> places_;
  std::map<std::pair<Index, Index>, Index> confusion_;
  double loss_ = 0;
  Index loss_rows_ = 0;
  std::vector<detail::Ranking> rankings_;
};

/// How well `model` predicts the labels of `data`. Local.
template <class Model>
Scores score(const Model& model, const Dataset& data) {
  Scores scores{model.schema().classes};
  scores.add(model.predict(data), data, class_values(model, data));
  return scores;
}

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/data/detail/scores_impl.hpp"
#endif
