#pragma once

#include "lodemill/data/detail/row_embedding.hpp"
#include "lodemill/data/result_view.hpp"

namespace lodemill::detail {

/// The region that a model's training rows cover.
///
/// A row's novelty is its distance from the nearest of the `cells`' centres, over that cell's
/// radius. It is above 1 also within one of the `holes`, or if a value is outside its range.
struct Novelty {
  /// The novelty of a row with a value of a kind that training never saw, and the maximum.
  static constexpr double most = 1e9;

  RowEmbedding embedding = {};
  Balls cells = {};  ///< The k-means clusters. They hold about 99% of new rows.
  Holes holes = {};  ///< Regions without training rows.

  [[nodiscard]] bool empty() const { return cells.radii.empty(); }

  /// Writes the novelty of each row of `x`. `schema` is the model's.
  LODEMILL_API void write(const Schema& schema, const Features& x, ResultView results,
                          int threads) const;
  [[nodiscard]] LODEMILL_API double of(const Schema& schema, RowView row) const;

  friend bool operator==(const Novelty&, const Novelty&) = default;
};

}  // namespace lodemill::detail

#ifndef LODEMILL_COMPILED
#include "lodemill/data/detail/novelty_impl.hpp"
#endif
