#pragma once

#include "lodemill/core/fields.hpp"
#include "lodemill/core/random.hpp"
#include "lodemill/data/dataset.hpp"

namespace lodemill {

/// The options of `BlobGenerator`.
struct BlobOptions {
  LODEMILL_FIELD(Index, dimensions, "The number of columns") = 10;
  LODEMILL_FIELD(Index, clusters, "The number of clusters") = 10;
  LODEMILL_FIELD(double, noise,
                 "The fraction of the rows that is uniform noise, with the label -1") = 0.1;
  LODEMILL_FIELD(double, separation,
                 "The minimum distance between two centres, in standard deviations") = 14;
  LODEMILL_FIELD(std::uint64_t, seed,
                 "The random seed, for the centres and the rows") = default_seed;

  void check() const {
    if (!Range{1, 1001}.contains(dimensions)) detail::fail("`dimensions` must be from 1 to 1000");
    if (!Range{1, 1001}.contains(clusters)) detail::fail("`clusters` must be from 1 to 1000");
    if (!(noise >= 0 && noise <= 1)) detail::fail("`noise` must be from 0 to 1");
    if (!(separation >= 0 && separation <= 1000))
      detail::fail("`separation` must be from 0 to 1000");
  }
};

/// An endless data set of round Gaussian clusters and uniform noise in the unit cube.
///
/// The standard deviation s starts at 0.15, and shrinks by 5% until random centres, at least 3 s
/// inside the cube, keep their separation. A coordinate outside the cube is drawn again.
class BlobGenerator {
 public:
  explicit BlobGenerator(BlobOptions options = {}) : options_{options} {
    options.check();
    Random random{options.seed, -1};
    while (!place_centres(random)) deviation_ *= 0.95;
  }

  [[nodiscard]] double deviation() const { return deviation_; }

  /// A row depends only on its number and the options. Values have six decimals, and so survive a
  /// text file.
  Dataset operator()(Range rows) const {
    std::vector<std::vector<double>> values(options_.dimensions, std::vector<double>(rows.size()));
    std::vector<Label> labels(rows.size());
    for (Index row = 0; row < rows.size(); ++row) {
      Random random{options_.seed, rows.begin + row};
      labels[row] = random.uniform() < options_.noise ? -1 : random.below(options_.clusters);
      for (Index i = 0; i < options_.dimensions; ++i) {
        double value = -1;
        while (value < 0 || value > 1) {
          value = labels[row] < 0 ? random.uniform()
                                  : centres_[labels[row]][i] + deviation_ * random.normal();
        }
        values[i][row] = std::nearbyint(value * 1e6) / 1e6;
      }
    }
    std::vector<Values> columns;
    columns.reserve(values.size());
    for (auto& column : values) columns.emplace_back(std::move(column));
    return {Features{std::move(columns)}, labels, {.label = "label"}};
  }

 private:
  bool place_centres(Random& random) {
    centres_.clear();
    std::vector<double> centre(options_.dimensions);
    const auto apart = [&](const std::vector<double>& other) {
      double squares = 0;
      for (std::size_t i = 0; i < centre.size(); ++i)
        squares += (centre[i] - other[i]) * (centre[i] - other[i]);
      return std::sqrt(squares) >= options_.separation * deviation_;
    };
    for (int tries = 0; tries < 1000 && std::ssize(centres_) < options_.clusters; ++tries) {
      for (double& value : centre) value = random.uniform(3 * deviation_, 1 - 3 * deviation_);
      if (!std::ranges::all_of(centres_, apart)) continue;
      centres_.push_back(centre);
      tries = -1;
    }
    return std::ssize(centres_) == options_.clusters;
  }

  BlobOptions options_;
  double deviation_ = 0.15;
  std::vector<std::vector<double>> centres_;
};

}  // namespace lodemill
