#pragma once

#include "lodemill/core/random.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/data/classes.hpp"
#include "lodemill/parallel/grid.hpp"

namespace lodemill {

/// The options of `RandomForest`.
struct ForestOptions {
  LODEMILL_FIELD(Index, trees, "The number of trees") = 100;
  LODEMILL_FIELD(std::optional<int>, max_depth,
                 "The maximum depth of a tree; by default no limit") = {};
  LODEMILL_FIELD(Index, min_leaf,
                 "The minimum number of rows in a leaf, counted by their weights and as often as "
                 "they are drawn") = 1;
  LODEMILL_FIELD(std::optional<double>, feature_fraction,
                 "The fraction of the features that a split may choose from; by default their "
                 "number's square root for classes, and half for real targets") = {};
  LODEMILL_FIELD(ClassWeights, class_weights,
                 "The weights of the classes: balanced, or by name; by default all 1") = {};
  LODEMILL_FIELD(std::uint64_t, seed, "The seed of the draws of rows and features") = default_seed;
  LODEMILL_FIELD(
      Shape, shape,
      "The hybrid policy's process grid, as rows x trees; by default the cost model's choice",
      Role::layout) = {};
  LODEMILL_FIELD(bool, novelty,
                 "Keep in the model where the training rows lay, to tell how novel a row is") =
      false;

  void check() const {
    if (trees < 1 || trees > 1'000'000) detail::fail("`trees` must be from 1 to 1,000,000");
    if (max_depth.value_or(0) < 0) detail::fail("`max_depth` must be at least 0");
    if (min_leaf < 1) detail::fail("`min_leaf` must be at least 1");
    if (!(feature_fraction.value_or(1) > 0 && feature_fraction.value_or(1) <= 1))
      detail::fail("`feature_fraction` must be above 0 and at most 1");
  }
};

/// The report of `RandomForest`. An out-of-bag score predicts each row by the trees that did not
/// draw it.
struct ForestReport : Report {
  using Base = Report;
  LODEMILL_FIELD(Shape, shape, "The process grid, as rows x trees") = {};
  LODEMILL_FIELD(Index, oob_rows, "The number of rows that some tree left out of its bag") = 0;
  LODEMILL_FIELD(std::optional<double>, oob_accuracy, "The out-of-bag accuracy, for classes") = {};
  LODEMILL_FIELD(std::vector<double>, oob_r_squared,
                 "The out-of-bag R squared of each real target") = {};
};

}  // namespace lodemill
