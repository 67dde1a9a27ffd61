#pragma once

#include "lodemill/core/random.hpp"
#include "lodemill/data/detail/one_hot.hpp"
#include "lodemill/data/detail/point_set.hpp"
#include "lodemill/data/row_view.hpp"
#include "lodemill/data/scale.hpp"

namespace lodemill::detail {

/// Statistics of one feature over the training rows, on its `Scale`.
struct FeatureRange {
  double low = 0;
  double high = 0;
  double gap_low = 0;  ///< With `gap_high`, an open interval in the range that had no value.
  double gap_high = 0;
  double mean = 0;
  double scale = 1;    ///< The inverse of the standard deviation.
  double missing = 0;  ///< The fraction of the rows that had no value.

  /// How far a value lies outside the range or inside the gap. At most 0 if it does neither.
  [[nodiscard]] double excess(double value) const {
    return std::max(std::max(low - value, value - high),
                    std::min(value - gap_low, gap_high - value));
  }

  friend bool operator==(const FeatureRange&, const FeatureRange&) = default;
};

/// Maps a row to a point, whose coordinates are its standardised numbers and its one-hot
/// categories. More of those than `max_dimensions` are hashed to that many, with random signs.
class RowEmbedding {
 public:
  static constexpr Index max_dimensions = 64;
  using Point = std::array<float, max_dimensions>;

  RowEmbedding() = default;

  /// `unseen` are the sorted one-hot inputs of the categories that make any row novel.
  RowEmbedding(const Schema& schema, std::vector<Transform> transforms,
               std::vector<FeatureRange> ranges, std::vector<Index> unseen)
      : one_hot_{schema},
        transforms_{std::move(transforms)},
        ranges_{std::move(ranges)},
        unseen_{std::move(unseen)} {
    check_transforms(transforms_, schema.width);
    if (std::ssize(ranges_) != schema.width || ranges_.empty()) fail("each feature needs a range");
    for (Index feature = 0; feature < schema.width; ++feature) {
      const FeatureRange& range = ranges_[feature];
      const bool numeric = one_hot_.categories(feature) == 0;
      if (numeric && is_hashed())
        add(origin_, one_hot_.first_input(feature), -range.mean * range.scale);
      if (!numeric || !is_hashed() || range.excess(0) > 0 ||
          !transform_of(transforms_, feature).takes(0))
        needs_zeros_.push_back(feature);
    }
  }

  [[nodiscard]] Index dimensions() const { return std::min(one_hot_.inputs(), max_dimensions); }
  [[nodiscard]] const std::vector<Transform>& transforms() const { return transforms_; }
  [[nodiscard]] const std::vector<FeatureRange>& ranges() const { return ranges_; }
  [[nodiscard]] const std::vector<Index>& unseen() const { return unseen_; }

  /// Writes a row's point. Returns the most standard deviations by which a value is outside its
  /// range; that is 0 if none is, and infinite for a kind of value that training never saw.
  template <class Row>
  [[gnu::flatten]] double operator()(const Row& row, Point& point) const {
    if (is_hashed() || !is_dense(row) || !transforms_.empty() || !one_hot_.is_identity())
      return embed(row, point);
    // Most rows are all numbers within their ranges.
    int others = 0;
    row.for_each([&, ranges = ranges_.data()](Index feature, double value) {
      const FeatureRange& range = ranges[feature];
      others |= int{!(value >= range.low)} | int{value > range.high} |
                (int{value > range.gap_low} & int{value < range.gap_high});
      point[feature] = bounded((value - range.mean) * range.scale);
    });
    return others == 0 ? 0 : embed(row, point);
  }

  friend bool operator==(const RowEmbedding&, const RowEmbedding&) = default;

 private:
  using Sums = std::array<double, max_dimensions>;

  [[nodiscard]] bool is_dense(RowView row) const { return row.size() == std::ssize(ranges_); }
  [[nodiscard]] bool is_dense(const FeatureRow& row) const {
    return row.x.sparse() == nullptr && row.x.width() == std::ssize(ranges_);
  }

  [[nodiscard]] bool is_hashed() const { return one_hot_.inputs() > max_dimensions; }

  static float bounded(double value) {
    return static_cast<float>(std::min(PointSet::limit, std::max(-PointSet::limit, value)));
  }

  template <class Row>
  [[gnu::noinline]] double embed(const Row& row, Point& point) const {
    Sums sums;
    std::copy_n(origin_.begin(), dimensions(), sums.begin());
    double worst = 0;
    for_each_with_zeros(row, std::ssize(ranges_), needs_zeros_, [&](Index feature, double value) {
      add_feature(sums, feature, value, worst);
    });
    std::transform(sums.begin(), sums.begin() + dimensions(), point.begin(), bounded);
    return worst;
  }

  void add(Sums& sums, Index input, double value) const {
    if (!is_hashed()) return void(sums[input] += value);
    const std::uint64_t hash = Random::mix(input + 1);
    sums[hash % max_dimensions] += hash >> 63U == 0 ? value : -value;
  }

  double number(Index feature, double value, double& worst) const {
    const FeatureRange& range = ranges_[feature];
    if (std::isnan(value)) [[unlikely]] {
      if (range.missing == 0) worst = HUGE_VAL;
      value = range.mean;
    } else {
      worst = std::max(worst, range.excess(value) * range.scale);
    }
    return (is_hashed() ? value : value - range.mean) * range.scale;
  }

  void add_feature(Sums& sums, Index feature, double value, double& worst) const {
    if (one_hot_.categories(feature) > 0) {
      const auto [input, one] = one_hot_(feature, value);
      if (one == 0 ? ranges_[feature].missing == 0 : std::ranges::binary_search(unseen_, input))
        worst = HUGE_VAL;
      return add(sums, input, one);
    }
    const Transform transform = transform_of(transforms_, feature);
    add(sums, one_hot_.first_input(feature),
        number(feature, transform.takes(value) ? transform(value) : -HUGE_VAL, worst));
  }

  OneHot one_hot_;
  std::vector<Transform> transforms_;
  std::vector<FeatureRange> ranges_;
  std::vector<Index> unseen_;
  std::vector<Index> needs_zeros_;  // The features that count even where a sparse row lacks them.
  Sums origin_ = {};  // Hashed features are centred here, so that a zero adds nothing.
};

}  // namespace lodemill::detail
