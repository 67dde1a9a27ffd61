#pragma once

#include "lodemill/data/dataset.hpp"
#include "lodemill/data/detail/novelty.hpp"
#include "lodemill/parallel/context.hpp"

namespace lodemill::detail {

/// The most rows that the novelty is fitted to.
inline constexpr Index novelty_rows = 16384;

/// The region that a `sample` of rows covers, on the scales of `transforms`. Local.
LODEMILL_API Novelty fit_novelty(const Features& sample, const Schema& schema,
                                 std::vector<Transform> transforms = {});

/// The same for all ranks' rows that a model of this `schema` was trained on. Collective.
LODEMILL_API Novelty fit_novelty(const Context& context, Dataset data, const Schema& schema,
                                 std::vector<Transform> transforms = {});

}  // namespace lodemill::detail

#ifndef LODEMILL_COMPILED
#include "lodemill/training/detail/fit_novelty_impl.hpp"
#endif
