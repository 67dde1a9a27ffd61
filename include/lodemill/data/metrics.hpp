#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/data/dataset.hpp"

namespace lodemill {

/// How the predictions of one class fared.
struct ClassScore {
  std::string name = {};
  Index actual = 0;     ///< Rows of this class.
  Index predicted = 0;  ///< Rows predicted to be of it.
  Index correct = 0;    ///< Rows that are both.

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

  /// Scores the predictions for the rows of `truth`. Rows without a label are passed over.
  void add(std::span<const Label> predictions, const Dataset& truth) {
    if (truth.y.empty()) return;
    if (predictions.size() != truth.y.size()) {
      detail::fail("there are ", predictions.size(), " predictions for ", truth.y.size(), " rows");
    }
    std::map<Label, Index> actual_places;
    detail::NameMatcher match{model_.names};
    for (std::size_t row = 0; row < predictions.size(); ++row) {
      const Label label = truth.y[row];
      if (label == no_label) continue;
      auto [entry, added] = actual_places.try_emplace(label);
      if (added) {
        const std::string name = name_of(label, truth.schema.classes);
        const auto known = match(name);
        entry->second = known ? *known : place_of(name);
      }
      ++classes_[entry->second].actual;
      if (predictions[row] == no_label) continue;
      const Index predicted = model_.index(predictions[row]);
      ++classes_[predicted].predicted;
      classes_[predicted].correct += Index{predicted == entry->second};
    }
  }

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

  /// The share of right predictions, if any rows were scored.
  [[nodiscard]] std::optional<double> accuracy() const {
    return ClassScore::ratio(sum(&ClassScore::correct), rows());
  }

 private:
  [[nodiscard]] std::string name_of(Label label, const Classes& named) const {
    if (!named.names.empty()) return named.name(label);
    return model_.find(label) ? model_.name(label) : detail::concat(label);
  }

  Index place_of(const std::string& name) {
    const auto [entry, added] = places_.try_emplace(detail::class_key(name), classes_.size());
    if (added) classes_.push_back({name});
    return entry->second;
  }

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
