#pragma once

#include "lodemill/data/cluster_scores.hpp"
#include "lodemill/data/metrics.hpp"
#include "lodemill/data/target_scores.hpp"
#include "lodemill/parallel/context.hpp"

namespace lodemill {

/// The scores of all ranks' rows together, on every rank. Collective.
LODEMILL_API Scores combine(const Context& context, const Scores& own);

/// The cluster scores of all ranks' rows. The ranks must number their classes alike. Collective.
LODEMILL_API ClusterScores combine(const Context& context, const ClusterScores& own);

/// The regression scores of all ranks' rows. Collective.
LODEMILL_API TargetScores combine(const Context& context, const TargetScores& own);

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/training/detail/scores_impl.hpp"
#endif
