#pragma once

#include "lodemill/parallel/context.hpp"
#include "lodemill/parallel/reductions.hpp"
#include "lodemill/som/tally.hpp"

namespace lodemill {

/// Sums the ranks' tallies, and returns the result on every rank. All ranks must number their
/// classes alike. Collective.
inline MapTally combine(const Context& context, MapTally tally) {
  return context.collectively([&] {
    const Communicator& ranks = context.ranks();
    all_reduce<Sum>(ranks, tally.hits);
    tally.rows = all_reduce<Sum>(ranks, tally.rows);
    tally.topographic_errors = all_reduce<Sum>(ranks, tally.topographic_errors);
    tally.distances = all_reduce<Sum>(ranks, tally.distances);
    std::vector<std::array<Index, 3>> own;
    own.reserve(tally.votes.size());
    for (const auto& [pair, count] : tally.votes) own.push_back({pair.first, pair.second, count});
    tally.votes.clear();
    const auto all = all_gather(ranks, own);
    for (const auto [unit, label, count] : all.all()) tally.votes[{unit, label}] += count;
    return std::move(tally);
  });
}

}  // namespace lodemill
