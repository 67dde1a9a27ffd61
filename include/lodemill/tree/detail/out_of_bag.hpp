#pragma once

#include "lodemill/training/scores.hpp"
#include "lodemill/tree/detail/bootstrap.hpp"
#include "lodemill/tree/detail/ensemble_rows.hpp"
#include "lodemill/tree/forest_options.hpp"

namespace lodemill::detail {

/// Scores each row by the trees that did not draw it. Each rank takes a share of the rows that it
/// holds. Collective.
inline void score_out_of_bag(const Context& context, const Grid& grid, const EnsembleRows& data,
                             const EnsembleParts& forest, std::uint64_t seed,
                             ForestReport& report) {
  const Responses& responses = data.responses;
  const Range own = share({0, responses.rows}, grid.shape().model, grid.model_part());
  const Index outputs = forest.outputs();
  const Index block = std::clamp<Index>(
      std::min(own.size() / context.threads() + 1, (1 << 19) / outputs), 64, 16384);
  std::vector<TargetScores> errors(ceil_div(own.size(), block),
                                   TargetScores{std::ssize(responses.targets)});
  std::atomic<Index> scored = 0;
  std::atomic<Index> correct = 0;
  parallel_ranges(context.threads(), own.size(), block, [&](Range some) {
    const Index first = own.begin + some.begin;
    std::vector<double> sums(outputs * block);
    std::vector<std::int32_t> votes(block);
    std::vector<std::uint16_t> rows(block);
    std::vector<std::uint8_t> tops(block + 64);
    std::vector<std::uint32_t> leaves(block);
    for (Index tree = 0; tree < std::ssize(forest.trees); ++tree) {
      const Bootstrap bootstrap{seed, tree};
      Index count = 0;
      for (Index i = 0; i < some.size(); ++i) {
        const bool out = !bootstrap.draws(data.first + first + i);
        rows[count] = static_cast<std::uint16_t>(i);
        count += Index{out};
        votes[i] += int{out};
      }
      data.bins().find_leaves(forest.trees[tree], {first, first + some.size()},
                              std::span{rows}.first(count), tops.data(), leaves.data());
      add_leaves(forest.trees[tree], std::span{rows}.first(count), leaves.data(), sums.data(),
                 block);
    }
    Index right = 0;
    for (Index i = 0; i < some.size(); ++i) {
      if (votes[i] == 0) continue;
      Index best{outputs == 1 && 2 * sums[i] > votes[i]};
      for (Index k = 1; k < outputs; ++k)
        best = sums[k * block + i] > sums[best * block + i] ? k : best;
      right += Index{responses.classifies() && best == responses.classes.of_row[first + i]};
      for (Index k = 0; k < std::ssize(responses.targets); ++k)
        errors[some.begin / block].targets[k].add(forest.base[k] + sums[k * block + i] / votes[i],
                                                  responses.targets[k][first + i]);
    }
    correct += right;
    scored += block - std::ranges::count(votes, 0);
  });
  report.oob_rows = all_reduce<Sum>(context.ranks(), scored.load());
  if (responses.classifies())
    report.oob_accuracy =
        ClassScore::ratio(all_reduce<Sum>(context.ranks(), correct.load()), report.oob_rows);
  TargetScores all{std::ssize(responses.targets)};
  for (const TargetScores& part : errors) all.add(part);
  for (const TargetScore& score : combine(context, all).targets)
    report.oob_r_squared.push_back(score.r_squared().value_or(0));
}

}  // namespace lodemill::detail
