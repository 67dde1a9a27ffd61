#pragma once

#include "lodemill/data/dataset.hpp"

namespace lodemill {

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

/// Accuracy, precision and recall, over any number of batches. Classes are matched by name.
class Scores {
 public:
  /// `classes` are those of the model.
  explicit Scores(const Classes& classes) : model_{classes} {
    for (const auto& name : classes.names) place_of(name);
  }

  /// Scores the predictions for the rows of `truth`. Rows without a label are skipped.
  LODEMILL_API void add(std::span<const Label> predictions, const Dataset& truth);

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

 private:
  LODEMILL_API Index place_of(const std::string& name);

  [[nodiscard]] Index sum(Index ClassScore::*count) const {
    Index total = 0;
    for (const auto& score : classes_) total += score.*count;
    return total;
  }

  Classes model_;
  std::vector<ClassScore> classes_;
  std::map<std::string, Index> places_;
};

/// How well `model` predicts the labels of `data`. Local.
template <class Model>
Scores score(const Model& model, const Dataset& data) {
  Scores scores{model.schema().classes};
  scores.add(model.predict(data), data);
  return scores;
}

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/data/detail/scores_impl.hpp"
#endif
