#pragma once

#include "lodemill/core/detail/normal.hpp"
#include "lodemill/core/fields.hpp"
#include "lodemill/core/random.hpp"
#include "lodemill/data/dataset.hpp"

namespace lodemill {

/// The options of `SparseGenerator`.
struct SparseOptions {
  LODEMILL_FIELD(Index, features, "The number of features, which are numbered from 1") = 200;
  LODEMILL_FIELD(double, density, "The probability that a value is not zero") = 0.25;
  LODEMILL_FIELD(double, noise,
                 "The standard deviation of the noise, relative to that of the linear score") =
      0.25;
  LODEMILL_FIELD(double, positives, "The approximate fraction of rows with the label 1") = 0.5;
  LODEMILL_FIELD(std::uint64_t, seed, "The random seed of the rows") = default_seed;

  void check() const {
    if (features < 1 || features >= max_width)
      detail::fail("`features` must be from 1 to ", max_width - 1);
    if (!(density > 0 && density <= 1)) detail::fail("`density` must be above 0 and at most 1");
    if (!(noise >= 0 && noise <= 1e3)) detail::fail("`noise` must be from 0 to 1000");
    if (!(positives > 0 && positives < 1)) detail::fail("`positives` must be between 0 and 1");
  }
};

/// An endless data set of sparse rows, labelled -1 or 1 by a noisy linear score. Values are uniform
/// in (0, 1], with four decimals. The score's weights are normal, and do not depend on the seed, so
/// another seed gives a test set.
class SparseGenerator {
 public:
  explicit SparseGenerator(SparseOptions options = {}) : options_{options} {
    options.check();
    weights_.resize(options.features + 1);
    double sum = 0;
    double squares = 0;
    for (Index feature = 1; feature <= options.features; ++feature) {
      weights_[feature] = Random{0, -feature}.normal();
      sum += weights_[feature];
      squares += weights_[feature] * weights_[feature];
    }
    const double mean = options.density / 2;
    const double deviation = std::sqrt(squares * (options.density / 3 - mean * mean));
    noise_ = options.noise * deviation;
    threshold_ = sum * mean +
                 detail::normal_upper_quantile(options.positives) * std::hypot(deviation, noise_);
  }

  /// A row depends only on its number and the options, so each rank can make its own share.
  Dataset operator()(Range rows) const {
    SparseRows sparse;
    Buffer<double> values;
    std::vector<Label> labels;
    const double gap_scale = 1 / std::log1p(-options_.density);
    for (Index row = rows.begin; row < rows.end; ++row) {
      Random random{options_.seed, row};
      double score = noise_ * random.normal();
      for (Index feature = 0;;) {
        // The gaps between values are geometric, so a row costs its values, not its width.
        const double gap = std::log(1 - random.uniform()) * gap_scale;
        feature += 1 + static_cast<Index>(std::min(gap, 1e9));
        if (feature > options_.features) break;
        sparse.columns.push_back(static_cast<std::int32_t>(feature));
        values.push_back(static_cast<double>(1 + random.below(10'000)) / 1e4);
        score += weights_[feature] * values.back();
      }
      sparse.starts.push_back(std::ssize(values));
      labels.push_back(score > threshold_ ? 1 : -1);
    }
    sparse.values = std::move(values);
    return {Features{std::move(sparse), options_.features + 1}, labels};
  }

 private:
  SparseOptions options_;
  std::vector<double> weights_;
  double noise_;
  double threshold_;
};

}  // namespace lodemill
