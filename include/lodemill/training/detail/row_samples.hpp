#pragma once

#include "lodemill/core/random.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/data/features.hpp"
#include "lodemill/parallel/context.hpp"

namespace lodemill::detail {

/// Adds a value to the hash of a row.
inline std::uint64_t with_value(std::uint64_t hash, double value) {
  return Random::mix(hash + sampling_seed +
                     (std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value + 0.0)));
}

/// The hash of each row's values.
inline Buffer<std::uint64_t> row_hashes(const Features& x, Index width, int threads) {
  Buffer<std::uint64_t> hashes(x.rows());
  parallel_ranges(threads, x.rows(), 1024, [&](Range rows) {
    std::fill(hashes.begin() + rows.begin, hashes.begin() + rows.end, 0);
    for (Index column = 0; column < width; ++column) {
      for (Index row = rows.begin; row < rows.end; ++row)
        hashes[row] = with_value(hashes[row], x(row, column));
    }
  });
  return hashes;
}

inline Index sample_size(Index width) { return std::clamp<Index>((1 << 20) / width, 32, 4096); }

/// A sample of all ranks' rows, row after row, which is chosen by their numbers. Collective.
inline Buffer<double> sample_by_number(const Context& context, const Features& x, Index width) {
  const Index first = global_range(context.ranks(), x.rows()).begin;
  const Index rows = all_reduce<Sum>(context.ranks(), x.rows());
  const Index size = sample_size(width);
  std::vector<double> own;
  for (Index row = 0; row < x.rows(); ++row) {
    if (rows > size && Random{sampling_seed, first + row}.below(rows) >= size) continue;
    for (Index column = 0; column < width; ++column) own.push_back(x(row, column));
  }
  return all_gather(context.ranks(), own).take();
}

/// The distinct rows with the lowest hashes, which no order of the rows changes. Collective.
inline Buffer<double> sample_by_value(const Context& context, const Features& x, Index width) {
  const auto hashes = row_hashes(x, width, context.threads());
  const Index size = sample_size(width);
  const auto rows = static_cast<double>(all_reduce<Sum>(context.ranks(), x.rows()));
  for (double share = 1.2 * static_cast<double>(size) / rows;; share *= 4) {
    std::map<std::uint64_t, Index> chosen;
    for (Index row = 0; row < x.rows(); ++row) {
      if (static_cast<double>(hashes[row] >> 11U) < share * 0x1p53)
        chosen.emplace(hashes[row], row);
    }
    std::vector<std::uint64_t> keys;
    std::vector<double> own;
    for (const auto& [hash, row] : chosen) {
      keys.push_back(hash);
      for (Index column = 0; column < width; ++column) own.push_back(x(row, column));
    }
    chosen.clear();
    const auto all_keys = all_gather(context.ranks(), keys).take();
    for (Index i = 0; i < std::ssize(all_keys); ++i) chosen.emplace(all_keys[i], i);
    if (std::ssize(chosen) < size && share < 1) continue;
    const auto all = all_gather(context.ranks(), own).take();
    Buffer<double> sample;
    for (const auto& [hash, i] : chosen) {
      if (std::ssize(sample) < size * width)
        sample.insert(sample.end(), &all[i * width], &all[i * width] + width);
    }
    return sample;
  }
}

}  // namespace lodemill::detail
