#pragma once

#include "lodemill/core/detail/floating_point.hpp"
#include "lodemill/data/cluster_scores.hpp"
#include "lodemill/data/detail/assignment.hpp"
#include "lodemill/data/detail/names.hpp"
#include "lodemill/data/metrics.hpp"
#include "lodemill/data/target_scores.hpp"

namespace lodemill {

LODEMILL_API void TargetScores::add(const RowMatrix& predictions, const Features& truth) {
  if (truth.width() == 0) return;
  if (predictions.rows() != truth.rows() || predictions.cols() != truth.width() ||
      truth.width() != std::ssize(targets))
    detail::fail("the predictions and the targets differ in size");
  truth.for_each({0, truth.rows()}, [&](Index row, Index column, double value) {
    if (!std::isnan(value)) targets[column].add(predictions(row, column), value);
  });
}

LODEMILL_API void Scores::add(std::span<const Label> predictions, const Dataset& truth,
                              const ClassValues& numbers) {
  if (truth.y.empty()) return;
  const detail::MaskedTraps masked;
  const RowMatrix& values = numbers.values;
  const Index fewest = model_.size() == 2 && !numbers.probabilities ? 1 : model_.size();
  if (values.cols() > 0 && (values.rows() != std::ssize(truth.y) || values.cols() < fewest ||
                            values.cols() > model_.size()))
    detail::fail("the model's numbers do not fit the rows and the classes");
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
      const std::string name = !truth.schema.classes.names.empty()
                                   ? truth.schema.classes.name(label)
                               : model_.find(label) ? model_.name(label)
                                                    : detail::concat(label);
      const auto known = match(name);
      entry->second = known ? *known : place_of(name);
    }
    ++classes_[entry->second].actual;
    if (predictions[row] == no_label) continue;
    const Index predicted = model_.index(predictions[row]);
    ++classes_[predicted].predicted;
    classes_[predicted].correct += Index{predicted == entry->second};
    ++confusion_[{entry->second, predicted}];
    if (values.cols() > 0) add_numbers(numbers, static_cast<Index>(row), entry->second);
  }
}

LODEMILL_API void Scores::add_numbers(const ClassValues& numbers, Index row, Index actual) {
  const auto own = numbers.values.row(row);
  const Index ranked = model_.size() == 2 ? 1 : model_.size();
  if (rankings_.empty()) rankings_.assign(ranked, detail::Ranking{ranked});
  for (Index i = 0; i < ranked; ++i) {
    const double value = ranked == 1 ? own.back() : own[i];
    // The odds keep their precision near a probability of 1.
    const double rest = ranked == 1 ? own.front() : 1 - value;
    rankings_[i].add(numbers.probabilities ? value / std::max(rest, 1e-300) : value,
                     actual == (ranked == 1 ? 1 : i));
  }
  if (!numbers.probabilities) return;
  loss_ -= std::log(std::max(actual < model_.size() ? own[actual] : 0, 1e-15));
  ++loss_rows_;
}

LODEMILL_API void Scores::add(const Scores& other) {
  if (other.model_ != model_) detail::fail("the scores are of models with other classes");
  for (const ClassScore& each : other.classes_) add(each);
  for (const auto& [pair, rows] : other.confusion_)
    confusion_[{place_of(other.classes_[pair.first].name), pair.second}] += rows;
  loss_ += other.loss_;
  loss_rows_ += other.loss_rows_;
  for (std::size_t i = 0; i < other.rankings_.size(); ++i) {
    if (rankings_.size() == i) rankings_.emplace_back(other.rankings_.size());
    for (const auto& cell : other.rankings_[i].cells()) rankings_[i].add(cell);
  }
}

LODEMILL_API std::optional<double> Scores::auc() const {
  double sum = 0;
  double count = 0;
  for (const detail::Ranking& ranking : rankings_) {
    const auto area = ranking.area();
    sum += area.value_or(0);
    count += area ? 1 : 0;
  }
  return count > 0 ? std::optional{sum / count} : std::nullopt;
}

LODEMILL_API Index Scores::place_of(const std::string& name) {
  const auto [entry, added] = places_.try_emplace(detail::class_key(name), classes_.size());
  if (added) classes_.push_back({name});
  return entry->second;
}

LODEMILL_API ClusterScores::ClusterScores(std::span<const Label> classes,
                                          std::span<const Label> clusters) {
  if (classes.size() != clusters.size())
    detail::fail("there are ", clusters.size(), " clusters for ", classes.size(), " classes");
  for (std::size_t row = 0; row < classes.size(); ++row) {
    if (classes[row] != no_label) ++counts_[{classes[row], clusters[row]}];
  }
}

LODEMILL_API double ClusterScores::hit_rate() const {
  Index rows = 0;
  Index hits = 0;
  std::map<Label, std::vector<std::pair<Label, Index>>> by_class;
  for (const auto& [pair, count] : counts_) {
    rows += count;
    hits += pair.first == -1 && pair.second == -1 ? count : 0;
    if (pair.first != -1 && pair.second != -1)
      by_class[pair.first].emplace_back(pair.second, count);
  }
  detail::BestAssignment matching;
  for (const auto& [label, cells] : by_class) matching.add(cells);
  return static_cast<double>(hits + matching.total()) /
         static_cast<double>(std::max<Index>(rows, 1));
}

LODEMILL_API double ClusterScores::adjusted_rand_index() const {
  const auto pairs = [](Index rows) {
    return static_cast<double>(rows) * static_cast<double>(rows - 1) / 2;
  };
  std::map<Label, Index> classes;
  std::map<Label, Index> clusters;
  Index rows = 0;
  double both = 0;
  for (const auto& [pair, count] : counts_) {
    rows += count;
    both += pairs(count);
    classes[pair.first] += count;
    clusters[pair.second] += count;
  }
  double in_classes = 0;
  double in_clusters = 0;
  for (const auto& [label, count] : classes) in_classes += pairs(count);
  for (const auto& [label, count] : clusters) in_clusters += pairs(count);
  if (both == in_classes && both == in_clusters) return 1;
  const double chance = in_classes * in_clusters / pairs(rows);
  return (both - chance) / ((in_classes + in_clusters) / 2 - chance);
}

}  // namespace lodemill
