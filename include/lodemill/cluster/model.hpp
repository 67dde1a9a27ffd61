#pragma once

#include "lodemill/cluster/detail/metric.hpp"
#include "lodemill/cluster/options.hpp"
#include "lodemill/data/detail/predictions.hpp"
#include "lodemill/io/model_file.hpp"

namespace lodemill {

/// A clustering: a bounded number of labelled points, and the density, which DBSCAN leaves empty. A
/// plain value: it needs no MPI, and threads may share one.
class ClusterModel {
 public:
  static constexpr std::string_view kind = "cluster";

  /// An untrained model. Predicting with it throws.
  ClusterModel() = default;

  /// Throws if the parts are inconsistent.
  LODEMILL_API ClusterModel(detail::Metric metric, Density density,
                            detail::Representatives representatives, std::vector<Index> sizes);

  /// For each row, the label of the nearest representative, or `noise` if the row is farther from
  /// it than its cluster's reach.
  LODEMILL_API void predict(const Features& x, ResultView labels, int threads = 1) const;

  [[nodiscard]] std::vector<Label> predict(const Features& x, int threads = 1) const {
    return detail::labels_of(*this, x, threads);
  }

  /// Matches columns and categories by name.
  [[nodiscard]] std::vector<Label> predict(const Dataset& data, int threads = 1) const {
    return predict(features_of(data, schema()), threads);
  }

  /// The cluster of one row, such as a `std::array` or `x.row(i)`. Allocates nothing.
  [[nodiscard]] LODEMILL_API Label predict_one(RowView row) const;

  [[nodiscard]] const Density& density() const { return density_; }
  [[nodiscard]] const Schema& schema() const { return metric_.preprocessor.schema(); }
  [[nodiscard]] const detail::Metric& metric() const { return metric_; }
  [[nodiscard]] const detail::Representatives& representatives() const { return representatives_; }

  /// The number of training rows in each cluster that the model knows, largest first.
  [[nodiscard]] std::span<const Index> sizes() const { return sizes_; }

  /// The representatives projected onto two features, for a plot.
  [[nodiscard]] Sketch sketch(std::array<Index, 2> features) const {
    for (const Index feature : features) {
      if (!Range{0, schema().width}.contains(feature))
        detail::fail("the model has only ", schema().width, " features to draw");
    }
    Sketch result{features};
    for (Index i = 0; i < std::ssize(representatives_.labels); ++i) {
      const auto value = [&](Index feature) {
        return metric_.value(representatives_.values[i * schema().width + feature], feature);
      };
      result.dots.push_back({{value(features[0]), value(features[1])}, representatives_.labels[i]});
    }
    return result;
  }

  friend bool operator==(const ClusterModel& a, const ClusterModel& b) {
    return std::tie(a.metric_, a.density_, a.representatives_, a.sizes_) ==
           std::tie(b.metric_, b.density_, b.representatives_, b.sizes_);
  }

 private:
  /// The label of a `point` in the metric's space, which it wraps into the periodic box in place.
  [[nodiscard]] LODEMILL_API Label label_of(double* point) const;

  detail::Metric metric_;
  Density density_;
  detail::Representatives representatives_;
  std::vector<Index> sizes_;
  detail::KdTree tree_;
  double max_reach_ = 0;
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/cluster/detail/model_impl.hpp"
#endif
