#pragma once

#include "lodemill/core/json.hpp"
#include "lodemill/data/metrics.hpp"
#include "lodemill/parallel/agreement.hpp"
#include "lodemill/parallel/context.hpp"

namespace lodemill {

/// The scores of all ranks' rows together, on every rank. Collective.
inline Scores combine(const Context& context, const Scores& own) {
  return context.collectively([&] {
    Json counts = Json::array();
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

}  // namespace lodemill
