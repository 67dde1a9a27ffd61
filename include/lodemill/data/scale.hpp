#pragma once

#include "lodemill/core/error.hpp"
#include "lodemill/core/fields.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill {

/// The transform that a network applies to a feature or a target: none, or a logarithm.
enum class Scale {
  linear,
  log,        ///< log x, for positive values that span many decades.
  signed_log  ///< sign(x) log(1 + |x| / unit), for such values that may also be 0 or negative.
};
constexpr auto names_of(Scale) { return std::array{"linear", "log", "signed_log"}; }

/// One scale for all columns, or one for each, as in `{Scale::log, Scale::linear}`.
struct Scales : std::vector<Scale> {
  Scales() = default;
  Scales(Scale all) : vector(1, all) {}
  Scales(std::initializer_list<Scale> each) : vector(each) {}

  [[nodiscard]] Scale of(Index column) const {
    return empty() ? Scale::linear : size() == 1 ? front() : at(column);
  }
  /// Throws if there are several scales, but not one for each column. `option` names the list.
  void check(std::string_view option, Index columns) const {
    if (size() > 1 && std::ssize(*this) != columns)
      detail::fail('`', option, "` has ", size(), " scales for ", columns,
                   " columns; give one, or one for each");
  }
  [[nodiscard]] bool all_linear() const {
    return std::ranges::count(*this, Scale::linear) == std::ssize(*this);
  }
};

/// Maps a column's values to its `Scale`, and back.
struct Transform {
  Scale scale = Scale::linear;
  double unit = 1;  ///< The signed log is nearly linear below this magnitude.

  /// Whether `value` is in the domain. A missing value is.
  [[nodiscard]] bool takes(double value) const { return scale != Scale::log || !(value <= 0); }

  double operator()(double value) const {
    if (scale == Scale::linear) return value;
    return scale == Scale::log ? std::log(value)
                               : std::copysign(std::log(1 + std::abs(value) / unit), value);
  }

  /// The inverse, which stays finite.
  [[nodiscard]] double undo(double value) const {
    if (scale == Scale::linear) return value;
    if (scale == Scale::log) return std::exp(std::min(value, max_exponent));
    return std::copysign(unit * (std::exp(std::min(std::abs(value), max_exponent)) - 1), value);
  }

  /// The derivative of the inverse, where that gives `value`.
  [[nodiscard]] double inverse_slope(double value) const {
    return scale == Scale::linear ? 1 : scale == Scale::log ? value : unit + std::abs(value);
  }

  static constexpr double max_exponent = 460;

  friend bool operator==(Transform, Transform) = default;
};

namespace detail {

inline constexpr std::string_view no_logarithm =
    " has no logarithm; the signed_log scale takes any value";

/// A column's transform, from a list that is empty if all are linear.
inline Transform transform_of(std::span<const Transform> all, Index column) {
  return column < std::ssize(all) ? all[column] : Transform{};
}

inline void check_transforms(std::span<const Transform> all, Index columns) {
  const auto valid = [](Transform own) { return own.unit >= 1e-200 && own.unit <= 1e100; };
  if (!all.empty() && (std::ssize(all) != columns || !std::ranges::all_of(all, valid)))
    fail("each of ", columns, " columns needs a scale, with a unit above 0");
}

}  // namespace detail

}  // namespace lodemill
