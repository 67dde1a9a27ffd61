#pragma once

#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"
#include "lodemill/data/classes.hpp"

namespace lodemill {

/// How much a row of each class counts: `{.by_name = {{"fraud", 20}}}` or `{.balanced = true}`.
struct ClassWeights {
  std::vector<std::pair<std::string, double>> by_name = {};  ///< Other classes have the weight 1.
  /// Scale the weights so that, but for `by_name`, all classes weigh alike.
  bool balanced = false;

  /// The weight of each class, given how many rows it has. Throws on a name that is no class.
  [[nodiscard]] std::vector<double> of(const Classes& classes, std::span<const Index> rows) const {
    std::vector<double> weights(classes.size(), 1);
    detail::NameMatcher match{classes.names};
    for (const auto& [name, weight] : by_name) {
      const auto place = match(name);
      if (!place) {
        detail::fail("a weight is given for ", detail::quote(name), ", but that is not a class");
      }
      if (!(weight >= 1e-9 && weight <= 1e9)) {
        detail::fail("the weight of class ", detail::quote(name), " must be from 1e-9 to 1e9");
      }
      weights[*place] = weight;
    }
    if (!balanced) return weights;
    double total = 0;
    double present = 0;
    for (const Index count : rows) {
      total += static_cast<double>(count);
      present += count > 0 ? 1 : 0;
    }
    for (Index i = 0; i < classes.size(); ++i) {
      if (rows[i] > 0) weights[i] *= total / (present * static_cast<double>(rows[i]));
    }
    return weights;
  }

  [[nodiscard]] Json to_json() const { return Json::array({by_name, balanced}); }
};

}  // namespace lodemill
