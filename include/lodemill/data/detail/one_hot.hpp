#pragma once

#include "lodemill/data/detail/value_checks.hpp"
#include "lodemill/data/features.hpp"
#include "lodemill/data/schema.hpp"

namespace lodemill::detail {

using Pair = SparseValue<double>;

/// Turns features into the inputs of a method that takes only numbers: a numeric feature is one
/// input, and a categorical one has an input of 0 or 1 for each category.
class OneHot {
 public:
  OneHot() = default;

  explicit OneHot(const Schema& schema) : inputs_{schema.width} {
    if (schema.columns.empty()) return;
    inputs_ = 0;
    for (const auto& column : schema.columns) {
      spans_.push_back({inputs_, std::ssize(column.categories)});
      has_categories_ = has_categories_ || !column.categories.empty();
      inputs_ += std::max<Index>(1, spans_.back().categories);
    }
    if (inputs_ > max_width) fail("with a feature for each category, there are over ", max_width);
  }

  [[nodiscard]] Index inputs() const { return inputs_; }

  /// Whether each feature is one input, as it is without categories.
  [[nodiscard]] bool is_identity() const { return !has_categories_; }
  [[nodiscard]] Index categories(Index feature) const {
    return feature < std::ssize(spans_) ? spans_[feature].categories : 0;
  }

  /// The index of a numeric feature's input, or of a categorical feature's first one.
  [[nodiscard]] Index first_input(Index feature) const {
    return feature < std::ssize(spans_) ? spans_[feature].first : feature;
  }

  /// The input that a feature's value sets. A value of 0 says that it sets none, as a missing or
  /// unknown category does. A missing number stays NaN.
  [[nodiscard]] Pair operator()(Index feature, double value) const {
    if (feature >= std::ssize(spans_)) return {static_cast<std::int32_t>(feature), value};
    const auto [first, categories] = spans_[feature];
    if (categories == 0) return {static_cast<std::int32_t>(first), value};
    if (!is_category(value, categories)) return {0, 0};
    return {static_cast<std::int32_t>(first + static_cast<Index>(value)), 1};
  }

  /// The name of an input, such as "age" or "colour = red".
  [[nodiscard]] std::string name(const Schema& schema, Index input) const {
    if (spans_.empty()) return schema.name(input);
    const Index feature =
        std::ranges::upper_bound(spans_, input, {}, &Span::first) - spans_.begin() - 1;
    const auto& [name, categories] = schema.columns[feature];
    return categories.empty() ? name
                              : concat(name, " = ", categories[input - spans_[feature].first]);
  }

  friend bool operator==(const OneHot&, const OneHot&) = default;

 private:
  struct Span {
    Index first;
    Index categories;
    friend bool operator==(Span, Span) = default;
  };

  std::vector<Span> spans_;  // Empty if the features are known by position.
  Index inputs_ = 0;
  bool has_categories_ = false;
};

}  // namespace lodemill::detail
