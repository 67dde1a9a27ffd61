#pragma once

#include "lodemill/tree/model.hpp"

namespace lodemill {

inline constexpr Index any_depth = std::numeric_limits<Index>::max();

/// The tree as indented rules, one line per branch, down to `max_depth` splits. "Unknown" stands
/// for a missing value, or a category that the node did not see in training. Below
/// depth 32, a line has its depth in brackets in place of more indentation.
///
///     petal_length <= 2.45: setosa (50 rows)
///     petal_length > 2.45 or unknown
///     |   petal_width <= 1.75 or unknown: versicolor (54 rows, 5 wrong)
LODEMILL_API std::string to_rules(const TreeModel& model, Index max_depth = any_depth);

/// The tree in Graphviz's DOT language, down to `max_depth` splits. Draw it with `dot -Tsvg`.
LODEMILL_API std::string to_graphviz(const TreeModel& model, Index max_depth = any_depth);

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/tree/detail/text_impl.hpp"
#endif
