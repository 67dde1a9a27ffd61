#pragma once

#include <vector>

#include "lodemill/core/random.hpp"
#include "lodemill/data/features.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill::detail {

/// About `size` of all ranks' `rows`, chosen by their numbers alone, with `width` values for each.
/// `first_row` is the number of this rank's first. Collective.
inline RaggedArray<double> sample_rows(const Communicator& ranks, const Features& x, Index width,
                                       Index first_row, Index rows, Index size) {
  std::vector<double> own;
  for (Index row = 0; row < x.rows(); ++row) {
    if (rows > size && Random{sampling_seed, first_row + row}.below(rows) >= size) continue;
    for (Index column = 0; column < width; ++column) own.push_back(x(row, column));
  }
  return all_gather(ranks, own);
}

}  // namespace lodemill::detail
