#pragma once

#include "lodemill/core/detail/json.hpp"
#include "lodemill/parallel/detail/agreement.hpp"
#include "lodemill/training/scores.hpp"

namespace lodemill {

LODEMILL_API Scores combine(const Context& context, const Scores& own) {
  return context.collectively([&] {
    auto counts = detail::Json::array();
    for (const auto& [name, actual, predicted, correct] : own.classes()) {
      counts.push_back({name, actual, predicted, correct});
    }
    Scores all{own.model_classes()};
    for (const auto& theirs : detail::all_gather_json(context.ranks(), counts)) {
      for (const auto& each : theirs) all.add(ClassScore{each[0], each[1], each[2], each[3]});
    }
    return all;
  });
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
