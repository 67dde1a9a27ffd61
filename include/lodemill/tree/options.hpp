#pragma once

#include <filesystem>

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/data/classes.hpp"
#include "lodemill/parallel/grid.hpp"
#include "lodemill/tree/criterion.hpp"

namespace lodemill {

/// How a tree splits on a categorical feature.
enum class CategorySplit {
  subset,   ///< Two branches, each with a set of categories.
  multiway  ///< One branch per category. Those with fewer than `min_leaf` rows share one.
};

constexpr auto names_of(CategorySplit) { return std::array{"subset", "multiway"}; }

/// How a tree is pruned once it is grown.
enum class Prune {
  error_based,  ///< Keeps a subtree if C4.5's estimate of its error is lower, or a split is
                ///< significant.
  none
};

constexpr auto names_of(Prune) { return std::array{"error_based", "none"}; }

/// The options of `DecisionTree`.
struct TreeOptions {
  LODEMILL_FIELD(Criterion, criterion,
                 "The score of a split: Gini impurity (the default), entropy or chi-square") =
      Gini{};
  LODEMILL_FIELD(std::optional<int>, max_depth,
                 "The maximum depth of the tree; by default no limit") = {};
  LODEMILL_FIELD(Index, min_leaf, "The minimum number of rows in a leaf") = 1;
  LODEMILL_FIELD(
      CategorySplit, category_split,
      "Whether a categorical split is into two subsets, or has one branch per category") =
      CategorySplit::subset;
  LODEMILL_FIELD(ClassWeights, class_weights,
                 "The weights of the classes: balanced, or by name; by default all 1") = {};
  LODEMILL_FIELD(Prune, prune,
                 "Whether to prune subtrees that neither lower the expected error nor change the "
                 "probabilities significantly") = Prune::error_based;
  LODEMILL_FIELD(double, confidence,
                 "The confidence level of the pruning, up to 0.5; a lower one prunes more") = 0.05;
  LODEMILL_FIELD(
      Shape, shape,
      "The hybrid policy's process grid, as rows x features; by default the cost model's choice",
      Role::layout) = {};
  LODEMILL_FIELD(std::optional<Index>, memory_limit,
                 "The extra bytes of memory that a rank may use before it spills to scratch files; "
                 "by default no limit",
                 Role::presence) = {};
  LODEMILL_FIELD(std::filesystem::path, scratch,
                 "The folder of the scratch files under a `memory_limit`; by default TMPDIR",
                 Role::own) = {};
  LODEMILL_FIELD(bool, novelty,
                 "Keep in the model where the training rows lay, to tell how novel a row is") =
      false;

  void check() const {
    if (max_depth.value_or(0) < 0) detail::fail("`max_depth` must be at least 0");
    if (memory_limit.value_or(1 << 25) < 1 << 25)
      detail::fail("`memory_limit` must be at least 32 MiB");
    if (min_leaf < 1) detail::fail("`min_leaf` must be at least 1");
    if (!(confidence > 0 && confidence <= 0.5)) {
      detail::fail("`confidence` must be above 0 and at most 0.5");
    }
  }
};

/// The report of `DecisionTree`.
struct TreeReport : Report {
  using Base = Report;
  LODEMILL_FIELD(Shape, shape, "The process grid, as rows x features") = {};
  LODEMILL_FIELD(Index, grown_leaves, "The number of leaves before pruning") = 0;
  LODEMILL_FIELD(Index, list_bytes, "The peak bytes of attribute lists on one rank") = 0;
  LODEMILL_FIELD(Index, table_bytes, "The peak bytes of the record table on one rank") = 0;
  LODEMILL_FIELD(Index, scratch_bytes, "The peak bytes of scratch files on one rank") = 0;
  LODEMILL_FIELD(double, sort_seconds, "The time to sort the attributes") = 0;
  LODEMILL_FIELD(double, level_seconds, "The time to grow the large nodes level by level") = 0;
  LODEMILL_FIELD(double, subtree_seconds, "The time to grow the subtrees of the small nodes") = 0;
};

}  // namespace lodemill
