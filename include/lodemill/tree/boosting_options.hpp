#pragma once

#include <filesystem>
#include "lodemill/core/random.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/parallel/grid.hpp"
#include "lodemill/tree/ensemble.hpp"

namespace lodemill {

/// The options of `GradientBoosting`.
struct BoostingOptions {
  LODEMILL_FIELD(std::optional<Index>, trees,
                 "The number of rounds, each of which adds a tree for each target, or for each of "
                 "over two classes; by default chosen on held-out rows, up to 3,000") = {};
  LODEMILL_FIELD(int, max_depth, "The maximum depth of a tree") = 6;
  LODEMILL_FIELD(double, rate,
                 "The learning rate, by which each tree's values are multiplied") = 0.1;
  LODEMILL_FIELD(std::optional<Index>, max_leaves,
                 "The maximum number of leaves of a tree; by default no limit") = {};
  LODEMILL_FIELD(std::optional<Index>, min_leaf,
                 "The minimum number of rows in a leaf, as estimated from their share of the "
                 "Hessian; by default 10, or a tenth of the rows if that is less") = {};
  LODEMILL_FIELD(double, l2,
                 "The L2 penalty on the leaves' values, which is added to their Hessian") = 0.1;
  LODEMILL_FIELD(double, row_fraction, "The fraction of the rows that a round is grown on") = 0.7;
  LODEMILL_FIELD(double, feature_fraction,
                 "The fraction of the features that a tree may choose from") = 0.7;
  LODEMILL_FIELD(std::optional<BoostingLoss>, loss,
                 "The loss; by default squared for real targets, logistic for two classes and "
                 "softmax for more") = {};
  LODEMILL_FIELD(std::optional<double>, quantile,
                 "The quantile to predict, such as 0.9; setting it selects the quantile loss") = {};
  LODEMILL_FIELD(ClassWeights, class_weights,
                 "The weights of the classes: balanced, or by name; by default all 1") = {};
  LODEMILL_FIELD(std::optional<double>, validation,
                 "The fraction of rows held out to pick the best round; by default 0 if `trees` is "
                 "set, and otherwise chosen by the number of rows") = {};
  LODEMILL_FIELD(Index, patience,
                 "Stop after this many rounds without a lower validation loss") = 30;
  LODEMILL_FIELD(std::uint64_t, seed,
                 "The seed of the bins, the samples and the validation split") = default_seed;
  LODEMILL_FIELD(
      Shape, shape,
      "The hybrid policy's process grid, as rows x outputs; by default the cost model's choice",
      Role::layout) = {};
  LODEMILL_FIELD(std::optional<Ensemble>, start,
                 "Boosted trees to add to; they keep their loss") = {};
  LODEMILL_FIELD(std::filesystem::path, checkpoint,
                 "A file in which the state is saved between rounds", Role::presence) = {};
  LODEMILL_FIELD(bool, resume, "Go on from the `checkpoint`, if it exists", Role::layout) = false;
  LODEMILL_FIELD(bool, novelty,
                 "Keep in the model where the training rows lay, to tell how novel a row is") =
      false;

  void check() const {
    if (trees.value_or(1) < 1 || trees > 1'000'000)
      detail::fail("`trees` must be from 1 to 1,000,000");
    if (max_depth < 1 || max_depth > 30) detail::fail("`max_depth` must be from 1 to 30");
    if (max_leaves.value_or(2) < 2) detail::fail("`max_leaves` must be at least 2");
    if (min_leaf.value_or(1) < 1 || patience < 1)
      detail::fail("`min_leaf` and `patience` must be at least 1");
    if (!(l2 >= 0 && l2 < 1e100)) detail::fail("`l2` must be at least 0");
    for (const auto& [name, value] : {std::pair{"rate", rate},
                                      {"row_fraction", row_fraction},
                                      {"feature_fraction", feature_fraction}}) {
      if (!(value > 0 && value <= 1)) detail::fail('`', name, "` must be above 0 and at most 1");
    }
    if (!(quantile.value_or(0.5) > 0 && quantile.value_or(0.5) < 1))
      detail::fail("`quantile` must be between 0 and 1");
    if (quantile && loss.value_or(BoostingLoss::quantile) != BoostingLoss::quantile)
      detail::fail("a `quantile` needs the quantile `loss`");
    if (!(validation.value_or(0) >= 0 && validation.value_or(0) < 1))
      detail::fail("`validation` must be at least 0 and below 1");
    if (resume && checkpoint.empty()) detail::fail("`resume` needs a `checkpoint`");
  }
};

/// The report of `GradientBoosting`, in which an epoch is a boosting round.
struct BoostingReport : EpochReport {
  using Base = EpochReport;
  LODEMILL_FIELD(Shape, shape, "The process grid, as rows x outputs") = {};
  LODEMILL_FIELD(Index, validation_rows, "The number of rows that were held out") = 0;
  LODEMILL_FIELD(std::vector<double>, validation_losses, "Their mean loss after each round") = {};
  LODEMILL_FIELD(Index, best_epoch, "The number of rounds that the model keeps") = 0;
};

}  // namespace lodemill
