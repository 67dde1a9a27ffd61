#pragma once

#include <cmath>
#include <lodemill/data/metrics.hpp>
#include <lodemill/data/sparse_generator.hpp>
#include <lodemill/linear/model.hpp>
#include <vector>

#include "support/support.hpp"

inline lm::Dataset sparse_rows(lm::Range rows, lm::SparseOptions options = {.features = 30}) {
  return lm::SparseGenerator{options}(rows);
}

/// This rank's rows of `size`. The first rank has none, if there are others.
inline lm::Range uneven_share(const lm::Context& context, Index size) {
  if (context.size() == 1) return {0, size};
  return context.rank() == 0 ? lm::Range{}
                             : lm::share({0, size}, context.size() - 1, context.rank() - 1);
}

inline double accuracy_of(const lm::LinearModel& model, const lm::Dataset& data) {
  return lm::score(model, data).accuracy().value_or(0);
}

/// The largest difference between the weights of two models.
inline double distance(const lm::LinearModel& a, const lm::LinearModel& b) {
  if (a.inputs() != b.inputs()) return HUGE_VAL;
  double most = 0;
  for (std::size_t i = 0; i < a.planes().size(); ++i) {
    most = std::max(most, std::abs(a.planes()[i].bias - b.planes()[i].bias));
    for (Index j = 0; j < a.inputs(); ++j)
      most = std::max(most, std::abs(a.planes()[i].weights[j] - b.planes()[i].weights[j]));
  }
  return most;
}

/// Two features that both matter, in the given units. The true rule is right for 92% of the rows.
inline lm::Dataset scaled_rows(lm::Range rows, double offset, double first_unit,
                               double second_unit) {
  std::vector<double> first;
  std::vector<double> second;
  std::vector<int> labels;
  for (Index row = rows.begin; row < rows.end; ++row) {
    lm::Random random{3, row};
    const double a = random.normal();
    const double b = random.normal();
    first.push_back(offset + first_unit * a);
    second.push_back(second_unit * b);
    labels.push_back(a + b + 0.36 * random.normal() > 0 ? 1 : 0);
  }
  return {lm::columns(std::move(first), std::move(second)), labels};
}
