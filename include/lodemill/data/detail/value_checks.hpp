#pragma once

#include "lodemill/data/features.hpp"
#include "lodemill/data/schema.hpp"

namespace lodemill::detail {

/// The largest magnitude of a value, for any method but the tree. Sums of squares then stay finite.
inline constexpr double max_value = 1e100;

inline constexpr std::string_view missing_value_refused =
    "the value is missing or NaN, and this method cannot use that; set the `missing` option to "
    "drop or mean";

/// Whether `value` is an index into a list of `count` categories.
inline bool is_category(double value, Index count) {
  return value >= 0 && value < static_cast<double>(count) && std::trunc(value) == value;
}

/// Whether a feature can have `value`, which is then not missing. `categories` is 0 for a number.
inline bool is_usable(double value, Index categories, double limit = max_value) {
  return categories == 0 ? std::abs(value) <= limit : is_category(value, categories);
}

/// Why a value is not usable.
inline std::string why_unusable(double value, bool categorical) {
  if (std::isnan(value)) return std::string{missing_value_refused};
  return concat(value, categorical         ? " is not the number of a category"
                       : std::isinf(value) ? " is not finite; NaN marks a missing value"
                                           : " is beyond the limit of 1e100");
}

/// Throws an error that names the rank, the row and the column of an unusable value.
[[noreturn]] inline void refuse_value(int rank, Index row, const Schema& schema, Index feature,
                                      double value) {
  fail("row ", row, " of rank ", rank, ", column ", quote(schema.name(feature)), ": ",
       why_unusable(value, schema.categorical(feature)),
       std::isnan(value) ? " (in C++, that of the Schema)" : "");
}

inline void require_classes(const Schema& schema) {
  if (!schema.targets.empty())
    fail("this model predicts real targets, not classes; ask for its outputs");
}

inline void require_width(Index width, const Schema& schema) {
  if (width != schema.width)
    fail("the rows have ", width, " features, where ", schema.width, " are expected");
}

/// Throws if `x` is malformed, or has dense rows of another width than `schema`.
inline void require_width(const Features& x, const Schema& schema) {
  x.check();
  if (x.sparse() == nullptr && x.rows() > 0) require_width(x.width(), schema);
}

}  // namespace lodemill::detail
