#pragma once

#include "lodemill/core/fields.hpp"
#include "lodemill/data/dataset.hpp"
#include "lodemill/data/supervised_model.hpp"
#include "lodemill/io/model_file.hpp"
#include "lodemill/tree/detail/bin_column.hpp"
#include "lodemill/tree/detail/binned_tree.hpp"

namespace lodemill {

/// What gradient boosting minimises.
enum class BoostingLoss {
  squared,   ///< Predicts the mean of a real target.
  absolute,  ///< Predicts its median.
  quantile,  ///< Predicts one of its quantiles.
  logistic,  ///< For two classes.
  softmax    ///< For any number of classes.
};

constexpr auto names_of(BoostingLoss) {
  return std::array{"squared", "absolute", "quantile", "logistic", "softmax"};
}

namespace detail {

/// The contents of an `Ensemble`.
///
/// Each output has a score: its `base`, plus the mean of a forest's leaves or the sum of boosted
/// ones. Boosted trees serve the outputs in turn. Two classes need one output, for the second.
struct EnsembleParts {
  Schema schema = {};
  std::optional<BoostingLoss> loss = {};  ///< Unset for a forest.
  double quantile = 0.5;
  std::vector<double> base = {};
  Binning binning = {};
  std::vector<BinnedTree> trees = {};

  [[nodiscard]] Index outputs() const { return std::ssize(base); }

  /// The number of outputs for a `schema` and a `loss`.
  static Index outputs_for(const Schema& schema, std::optional<BoostingLoss> loss) {
    if (!schema.targets.empty()) return std::ssize(schema.targets);
    return schema.classes.size() == 2 && loss != BoostingLoss::softmax ? 1 : schema.classes.size();
  }

  friend bool operator==(const EnsembleParts&, const EnsembleParts&) = default;
};

}  // namespace detail

/// A random forest, or gradient-boosted trees. A plain value: it needs no MPI, and threads may
/// share one.
///
/// Predicting into the caller's memory allocates nothing, up to 2,000 outputs and 3,800 features in
/// use.
class Ensemble : public SupervisedModel<Ensemble> {
 public:
  static constexpr std::string_view kind = "ensemble";

  /// An untrained model. Predicting with it throws.
  Ensemble() = default;

  /// Leaves out the columns that no tree tests.
  LODEMILL_API explicit Ensemble(detail::EnsembleParts parts);

  /// The label of each row. Throws if the model predicts real targets.
  LODEMILL_API void predict(const Features& x, ResultView labels, int threads = 1) const;
  using SupervisedModel::predict;

  /// The label of one row, such as a `std::array` or `x.row(i)`.
  [[nodiscard]] LODEMILL_API Label predict_one(RowView row) const;

  /// For each row, the predicted targets, or the probability of each class.
  LODEMILL_API void outputs(const Features& x, ResultView results, int threads = 1) const;
  using SupervisedModel::outputs;

  /// Writes the `outputs` of one row to `results`.
  LODEMILL_API void outputs_one(RowView row, ResultView results) const;

  /// The `outputs` of a classifier. Throws if the model predicts real targets.
  LODEMILL_API void probabilities(const Features& x, ResultView results, int threads = 1) const;
  using SupervisedModel::probabilities;

  /// For each of the `outputs` of each row, the standard deviation over a forest's trees. It is
  /// large where the training rows were noisy or few. Throws for boosted trees.
  LODEMILL_API void spread(const Features& x, ResultView results, int threads = 1) const;

  [[nodiscard]] RowMatrix spread(const Features& x, int threads = 1) const {
    return detail::numbers_of(*this, &Ensemble::spread, x, schema().outputs(), threads);
  }

  [[nodiscard]] RowMatrix spread(const Dataset& data, int threads = 1) const {
    return spread(features_of(data, schema()), threads);
  }

  /// Each feature's fraction of the total gain of all splits.
  [[nodiscard]] LODEMILL_API std::vector<double> importance() const;

  /// The loss of boosted trees. A forest has none.
  [[nodiscard]] std::optional<BoostingLoss> loss() const { return parts_.loss; }

  [[nodiscard]] Index trees() const { return std::ssize(parts_.trees); }

  [[nodiscard]] Index leaves() const {
    Index count = 0;
    for (const auto& tree : parts_.trees) count += (tree.size() + 1) / 2;
    return count;
  }

  /// The depth of the deepest tree.
  [[nodiscard]] Index depth() const {
    Index deepest = 0;
    for (const auto& tree : parts_.trees) deepest = std::max(deepest, tree.depth);
    return deepest;
  }

  [[nodiscard]] const Schema& schema() const { return parts_.schema; }
  [[nodiscard]] const detail::EnsembleParts& parts() const { return parts_; }

  friend bool operator==(const Ensemble&, const Ensemble&) = default;

 private:
  detail::EnsembleParts parts_;
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/tree/detail/ensemble_impl.hpp"
#endif
