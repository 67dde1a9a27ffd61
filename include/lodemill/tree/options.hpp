#pragma once

#include <filesystem>
#include <optional>

#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/data/class_weights.hpp"
#include "lodemill/parallel/grid.hpp"
#include "lodemill/tree/criterion.hpp"

namespace lodemill {

enum class CategorySplit {
  subset,   ///< Two branches, each with a set of categories.
  multiway  ///< One branch a category. Those with fewer than `min_leaf` rows share one.
};

enum class Prune {
  error_based,  ///< C4.5's: a subtree goes unless it is expected to err less than a leaf.
  none
};

struct TreeOptions {
  Criterion criterion = Gini{};
  std::optional<int> max_depth = {};  ///< The most splits on a path. By default, no limit.
  Index min_leaf = 1;                 ///< The fewest rows in a leaf.
  CategorySplit category_split = CategorySplit::subset;
  ClassWeights class_weights = {};
  Prune prune = Prune::error_based;
  double confidence = 0.05;  ///< Of the pruning, up to 0.5. The lower, the smaller the tree.
  Shape shape = {};          ///< Records x attributes, under `ParallelPolicy<Hybrid>`.
  /// The bytes that a rank may add to its memory. Rows from a file, and the lists, then lie in
  /// files.
  std::optional<Index> memory_limit = {};
  std::filesystem::path scratch = {};  ///< The folder of those. By default TMPDIR.

  void check() const {
    if (max_depth.value_or(0) < 0) detail::fail("`max_depth` must be at least 0");
    if (memory_limit.value_or(1 << 25) < 1 << 25)
      detail::fail("`memory_limit` must be at least 32 MiB");
    if (min_leaf < 1) detail::fail("`min_leaf` must be at least 1");
    if (!(confidence > 0 && confidence <= 0.5)) {
      detail::fail("`confidence` must be above 0 and at most 0.5");
    }
  }

  [[nodiscard]] Json to_json() const {
    return {{"criterion", criterion.type()},
            {"max_depth", max_depth.value_or(-1)},
            {"min_leaf", min_leaf},
            {"category_split", category_split},
            {"class_weights", class_weights.to_json()},
            {"prune", prune},
            {"confidence", confidence},
            {"memory_limit", memory_limit.has_value()},
            {"shape", {shape.data, shape.model}}};
  }
};

struct TreeReport : Report {
  Shape shape = {};         ///< The ranks, as records x attributes.
  Index grown_leaves = 0;   ///< Before pruning.
  Index list_bytes = 0;     ///< The largest rank's sorted attribute lists.
  Index table_bytes = 0;    ///< The largest rank's part of the table.
  Index scratch_bytes = 0;  ///< The most that a rank had in files.
  double sort_seconds = 0;
  double level_seconds = 0;    ///< Growing the large nodes, on all ranks together.
  double subtree_seconds = 0;  ///< Growing the small nodes, each on one thread.
};

}  // namespace lodemill
