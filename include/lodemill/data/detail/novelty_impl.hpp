#pragma once

#include "lodemill/core/detail/ieee.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/data/detail/novelty.hpp"
#include "lodemill/data/detail/point_kernels.hpp"

namespace lodemill::detail {

/// The novelty of an embedded row. `excess` is what the embedding returned for it.
inline double novelty_at(const Novelty& novelty, float* point, double excess) {
  double score = cell_novelty(novelty.cells, point);
  if (excess > 0) score = std::max(score, 1.001 + excess);
  novelty.holes.extend(point, novelty.cells.centres.dimensions());
  const float depth = LODEMILL_KERNEL(least_relative_distance)(novelty.holes, point);
  if (depth < 1) score = std::max(score, 2.0 - std::sqrt(depth));
  return std::min(score, Novelty::most);
}

inline void require_novelty(const Novelty& novelty) {
  if (novelty.empty())
    fail("this model has no measure of novelty; train it with the `novelty` option");
}

LODEMILL_API void Novelty::write(const Schema& schema, const Features& x, ResultView results,
                                 int threads) const {
  require_novelty(*this);
  schema.sparse ? x.check() : require_width(x, schema);
  results.require_shape(x.rows(), 1);
  const auto each = [&](Range some) {
    const MaskedTraps masked;
    // Embedding a block first avoids a store-forwarding stall on each point.
    constexpr Index block = 16;
    std::array<RowEmbedding::Point, block> points;
    std::array<double, block> excesses;
    for (Index first = some.begin; first < some.end; first += block) {
      const Range rows{first, std::min(first + block, some.end)};
      for (Index i = 0; i < rows.size(); ++i)
        excesses[i] = embedding(FeatureRow{x, first + i}, points[i]);
      results.write(rows, [&](Index i, Index /*column*/) {
        return novelty_at(*this, points[i].data(), excesses[i]);
      });
    }
  };
  parallel_ranges(threads, x.rows(), 2048, std::cref(each));
}

LODEMILL_API double Novelty::of(const Schema& schema, RowView row) const {
  const MaskedTraps masked;
  require_novelty(*this);
  if (!schema.sparse) require_width(row.size(), schema);
  RowEmbedding::Point point;
  const double excess = embedding(row, point);
  return novelty_at(*this, point.data(), excess);
}

}  // namespace lodemill::detail
