#pragma once

#include <algorithm>
#include <vector>

#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/data/standardization.hpp"

namespace lodemill {

/// What an optimiser remembers. Its arrays have a value for each weight, layer after layer.
struct OptimizerState {
  Index epochs = 0;
  Index steps = 0;
  std::vector<double> first = {};   ///< The velocity of SGD, or Adam's mean gradient.
  std::vector<double> second = {};  ///< Adam's mean squared gradient.

  [[nodiscard]] bool empty() const { return steps == 0; }

  void check(Index weights) const {
    const auto sound = [&](const std::vector<double>& values) {
      return values.empty() || (std::ssize(values) == weights && detail::all_finite(values));
    };
    constexpr Range counts{0, Index{1} << 60};
    if (!counts.contains(epochs) || !counts.contains(steps) || !sound(first) || !sound(second) ||
        std::ranges::any_of(second, [](double square) { return square < 0; })) {
      detail::fail("the optimiser's state does not fit the network");
    }
  }

  [[nodiscard]] Json to_json() const {
    return {{"epochs", epochs}, {"steps", steps}, {"first", first}, {"second", second}};
  }

  static OptimizerState from_json(const Json& json) {
    return {detail::whole_number<Index>(json.at("epochs")),
            detail::whole_number<Index>(json.at("steps")), json.at("first"), json.at("second")};
  }

  friend bool operator==(const OptimizerState&, const OptimizerState&) = default;
};

}  // namespace lodemill
