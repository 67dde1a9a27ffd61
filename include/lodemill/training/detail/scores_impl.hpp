#pragma once

#include "lodemill/core/detail/json.hpp"
#include "lodemill/parallel/detail/agreement.hpp"
#include "lodemill/training/scores.hpp"

namespace lodemill {

namespace detail {

/// Carries `Scores` between ranks.
struct ScoresMessage {
  /// Collective.
  static Scores sum(const Communicator& ranks, const Scores& own) {
    auto counts = Json::array();
    for (const auto& [name, actual, predicted, correct] : own.classes())
      counts.push_back({name, actual, predicted, correct});
    Scores all{own.model_classes()};
    for (const auto& theirs :
         all_gather_json(ranks, Json::array({counts, own.confusion_, own.loss_, own.loss_rows_}))) {
      Scores other{own.model_classes()};
      for (const auto& each : theirs[0]) other.add(ClassScore{each[0], each[1], each[2], each[3]});
      theirs[1].get_to(other.confusion_);
      theirs[2].get_to(other.loss_);
      theirs[3].get_to(other.loss_rows_);
      all.add(other);
    }
    const Index ranked = all_reduce<Maximum>(ranks, std::ssize(own.rankings_));
    for (Index i = 0; i < ranked; ++i) {
      const auto cells = all_gather(
          ranks, own.rankings_.empty() ? std::vector<Ranking::Cell>{} : own.rankings_[i].cells());
      Ranking& ranking = all.rankings_.emplace_back(ranked);
      for (const auto& cell : cells.all()) ranking.add(cell);
    }
    return all;
  }
};

}  // namespace detail

LODEMILL_API Scores combine(const Context& context, const Scores& own) {
  return context.collectively(
      [&] { return context.size() == 1 ? own : detail::ScoresMessage::sum(context.ranks(), own); });
}

LODEMILL_API ClusterScores combine(const Context& context, const ClusterScores& own) {
  return context.collectively([&] {
    ClusterScores::Counts all;
    for (const auto& theirs : detail::all_gather_json(context.ranks(), own.counts())) {
      for (const auto& [pair, count] : theirs.get<ClusterScores::Counts>()) all[pair] += count;
    }
    return ClusterScores{all};
  });
}

LODEMILL_API TargetScores combine(const Context& context, const TargetScores& own) {
  return context.collectively([&] {
    const auto gathered = all_gather(context.ranks(), own.targets);
    TargetScores all{std::ssize(own.targets)};
    for (const auto theirs : gathered.views()) {
      for (std::size_t i = 0; i < theirs.size(); ++i) all.targets.at(i).add(theirs[i]);
    }
    return all;
  });
}

}  // namespace lodemill
