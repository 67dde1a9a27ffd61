#pragma once

#include "lodemill/core/detail/floating_point.hpp"
#include "lodemill/data/conform.hpp"
#include "lodemill/linear/model.hpp"

namespace lodemill::detail {

/// The standard deviation of each input of a linear model, over batches of rows. Missing numbers
/// are left out.
class InputMoments {
 public:
  explicit InputMoments(const LinearModel& model) : model_{model}, nonzero_(model.inputs()) {}

  /// Welford's update, for the values that are not zero: sparse rows cost only their entries.
  void add(const Dataset& batch) {
    if (batch.rows() == 0) return;
    const MaskedTraps masked;
    const Features x = features_of(batch, model_.schema());
    const OneHot& one_hot = model_.preprocessor().one_hot();
    x.check();
    rows_ += static_cast<double>(x.rows());
    x.for_each({0, x.rows()}, [&](Index /*row*/, Index feature, double cell) {
      if (feature >= model_.schema().width) return;
      const auto [input, value] = one_hot(feature, cell);
      if (value == 0) return;
      Moments& moments = nonzero_[input];
      if (!std::isfinite(value)) {
        ++moments.missing;
        return;
      }
      const double offset = value - moments.mean;
      moments.mean += offset / ++moments.count;
      moments.squares += offset * (value - moments.mean);
    });
  }

  /// `sum(vector)` adds up each element over the holders of other rows, in place.
  template <class SumOverParts>
  [[nodiscard]] std::vector<double> deviations(SumOverParts sum) const {
    const auto total = [&](auto term) {
      std::vector<double> terms(nonzero_.size());
      const MaskedTraps masked;
      for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = term(nonzero_[i], i);
      sum(terms);
      return terms;
    };
    const auto counts = total([&](const Moments& own, std::size_t) { return rows_ - own.missing; });
    const auto share = [&](double part, std::size_t i) { return part / std::max(counts[i], 1.0); };
    const auto means =
        total([&](const Moments& own, std::size_t i) { return share(own.count, i) * own.mean; });
    auto result = total([&](const Moments& own, std::size_t i) {
      const double zeros = rows_ - own.missing - own.count;
      const double offset = own.mean - means[i];
      return share(own.squares + own.count * offset * offset + zeros * means[i] * means[i], i);
    });
    const MaskedTraps masked;
    for (double& value : result) value = std::sqrt(value);
    return result;
  }

 private:
  struct Moments {
    double count = 0;
    double mean = 0;
    double squares = 0;  ///< The sum of squared differences from the mean.
    double missing = 0;
  };

  const LinearModel& model_;
  std::vector<Moments> nonzero_;
  double rows_ = 0;
};

}  // namespace lodemill::detail
