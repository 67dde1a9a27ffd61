#pragma once

#include <cmath>
#include <lodemill/core/random.hpp>
#include <lodemill/data/conform.hpp>
#include <lodemill/data/dataset.hpp>
#include <string>
#include <vector>

/// Rows with ties, categories and missing values, whose classes partly follow from them. A row
/// depends only on the seed and its number.
inline lodemill::Dataset random_rows(std::uint64_t seed, lodemill::Range rows,
                                     lodemill::Index classes) {
  namespace lm = lodemill;
  lm::Schema schema{.columns = {{"few"},
                                {"many"},
                                {"colour", {"blue", "green", "red"}},
                                {"gaps"},
                                {"town", {"a", "b", "c", "d", "e", "f", "g"}}},
                    .label = "kind",
                    .fields = {"few", "many", "colour", "gaps", "town", "kind"}};
  for (lm::Index i = 0; i < classes; ++i) schema.classes.names.push_back("k" + std::to_string(i));
  std::vector<std::vector<double>> values(schema.columns.size());
  std::vector<lm::Label> labels;
  for (lm::Index row = rows.begin; row < rows.end; ++row) {
    lm::Random random{seed, row};
    const auto whole = [&](lm::Index bound) { return static_cast<double>(random.below(bound)); };
    const auto or_missing = [&](double value) {
      return random.below(5) == 0 ? lm::missing_value : value;
    };
    const std::vector own = {whole(4) - 1, whole(100'000) / 8, whole(3), or_missing(whole(30)),
                             or_missing(whole(7))};
    const double signal =
        own[0] + 1 + own[1] / 5000 + own[2] + (own[3] < 9 ? 1 : 0) + (own[4] == 2 ? 1 : 0);
    // The first rows make sure that every class occurs.
    labels.push_back((row < classes          ? row
                      : random.below(6) == 0 ? random.below(classes)
                                             : std::lround(signal / 2)) %
                     classes);
    for (std::size_t i = 0; i < own.size(); ++i) values[i].push_back(own[i]);
  }
  std::vector<lm::Values> columns;
  columns.reserve(values.size());
  for (auto& column : values) columns.emplace_back(std::move(column));
  return {lm::Features{columns}, labels, schema};
}
