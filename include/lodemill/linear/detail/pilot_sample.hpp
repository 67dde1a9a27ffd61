#pragma once

#include "lodemill/io/detail/row_source.hpp"
#include "lodemill/linear/detail/column_map.hpp"
#include "lodemill/linear/detail/stratified_sampler.hpp"

namespace lodemill::detail {

/// The values of one numeric feature in the pilot rows.
struct FeatureSample {
  Index feature = 0;
  std::vector<double> values = {};  ///< Those that are neither zero nor missing.
  double sum = 0;                   ///< With the rows' importance weights, as is `missing_share`.
  Index missing = 0;
  double missing_share = 0;
};

/// A random sample of the rows as they were read, which is the same on every rank.
class PilotSample {
 public:
  static constexpr Index size = 5000;

  /// Collective.
  PilotSample(RowSource& source, std::uint64_t seed) {
    const StratifiedSampler sampler{source.catalog(), size, seed};
    const auto numbers = std::move(sampler.draw({-1, 0}, 1).front());
    weights = sampler.importance_weights();
    source.prepare(numbers);
    source.rows_at(numbers, [&](RowTag tag, std::span<const Pair> row) {
      tags.push_back(tag);
      if (pairs_.empty())
        pairs_.reserve(std::min<std::size_t>(2 * row.size() * numbers.size(), 1 << 20));
      pairs_.insert(pairs_.end(), row.begin(), row.end());
      starts_.push_back(std::ssize(pairs_));
    });
    sample_features(source.catalog());
  }

  [[nodiscard]] Index rows() const { return std::ssize(tags); }
  [[nodiscard]] Index values() const { return std::ssize(pairs_); }

  /// The numeric values that are neither zero nor missing.
  [[nodiscard]] Index nonzeros() const {
    Index count = 0;
    for (const FeatureSample& own : features) count += std::ssize(own.values);
    return count;
  }

  std::span<const Pair> operator[](Index i) const {
    return {pairs_.data() + starts_[i], pairs_.data() + starts_[i + 1]};
  }

  /// The value to impute for each feature.
  [[nodiscard]] std::vector<double> means(Index width) const {
    std::vector<double> result(std::min<Index>(1, width));
    for (const FeatureSample& own : features) {
      if (own.missing == rows()) continue;
      result.resize(std::max(std::ssize(result), own.feature + 1));
      result[own.feature] = own.sum / (static_cast<double>(rows()) - own.missing_share);
    }
    return result;
  }

  std::vector<RowTag> tags;
  std::vector<double> weights;  ///< The importance weight of a row of each class.
  std::vector<FeatureSample> features;
  Index inputs = 0;       ///< The number of distinct inputs.
  double rare_share = 0;  ///< The fraction of rows with an input that occurs in fewer than 4.

 private:
  void sample_features(const Catalog& catalog) {
    const OneHot one_hot{catalog.schema};
    ColumnMap map;
    for (Index i = 0; i < rows(); ++i) {
      const double share = weights[tags[i].index];
      for (const auto [feature, given] : (*this)[i]) {
        const auto [input, value] = one_hot(feature, given);
        if (value == 0) continue;
        const std::int32_t place = map(input);
        if (place == std::ssize(features)) {
          features.push_back({feature});
          if (!catalog.schema.sparse && one_hot.categories(feature) == 0)
            features.back().values.reserve(rows() - i);
        }
        FeatureSample& own = features[place];
        if (std::isnan(value)) {
          ++own.missing;
          own.missing_share += share;
        } else {
          own.sum += share * value;
          own.values.push_back(value);
        }
      }
    }
    inputs = std::ssize(features);
    const bool any_rare = std::ranges::any_of(
        features, [](const FeatureSample& own) { return own.values.size() < 4; });
    const auto is_rare = [&](Pair pair) {
      const auto [input, value] = one_hot(pair.column, pair.value);
      return value != 0 && features[map(input)].values.size() < 4;
    };
    for (Index i = 0; any_rare && i < rows(); ++i)
      rare_share += std::ranges::any_of((*this)[i], is_rare) ? 1 / static_cast<double>(rows()) : 0;
    std::erase_if(features,
                  [&](const FeatureSample& own) { return one_hot.categories(own.feature) > 0; });
  }

  Buffer<Pair> pairs_;
  std::vector<Index> starts_ = {0};
};

}  // namespace lodemill::detail
