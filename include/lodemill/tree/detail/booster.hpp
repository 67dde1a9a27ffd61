#pragma once

#include <deque>

#include "lodemill/tree/detail/leaf_quantiles.hpp"
#include "lodemill/tree/detail/objective.hpp"

namespace lodemill::detail {

/// Adds rounds of trees to a model. The data parts of the grid grow each tree together, and the
/// model parts divide a round's trees.
class Booster {
 public:
  /// `start` has the loss, the base and any trees so far. See `Objective` for the `held` rows.
  /// Collective.
  Booster(const Grid& grid, int threads, const EnsembleRows& data, const BoostingRows& rows,
          const BoostingOptions& options, const EnsembleParts& start,
          std::vector<std::uint8_t> held)
      : grid_{grid},
        threads_{threads},
        data_{data},
        rows_{rows},
        options_{options},
        start_{start},
        held_{std::move(held)},
        objective_{grid.across_data(), data, start, held_},
        scratch_(threads) {
    // Threads take whole trees if there are enough, and each one's arrays are small.
    const Index own = ceil_div(start.outputs(), grid.shape().model);
    const bool tree_per_thread =
        grid.shape().data == 1 && own >= 2 * threads - 1 && data.responses.rows <= 1 << 18;
    for (int i = 0; i < (tree_per_thread ? threads : 1); ++i)
      growers_.emplace_back(grid.apart(), tree_per_thread ? 1 : threads, rows, options,
                            objective_.format());
    for_each_chunk([&](Range some, int thread) { add_scores(start.trees, some, thread); });
    objective_.calibrate();
    add({});
  }

  Booster(const Booster&) = delete;
  Booster& operator=(const Booster&) = delete;

  /// Grows and adds the next round. Collective.
  void add_round() {
    const Index outputs = start_.outputs();
    const Index number = std::ssize(start_.trees) + std::ssize(trees);
    choose_rows(number);
    const Range own = share({0, outputs}, grid_.shape().model, grid_.model_part());
    std::vector<BinnedTree> round(own.size());
    grid_.out_of_step([&] {
      parallel_for(static_cast<int>(growers_.size()), own.size(), [&](Index i, int thread) {
        round[i] = grow(own.begin + i, Random{options_.seed, number + own.begin + i}, thread);
      });
    });
    add(all_gather_trees(grid_.across_model(), std::move(round), 1));
  }

  /// Adds whole rounds that were grown before. Collective.
  void add(std::vector<BinnedTree> more) {
    std::vector tallies(threads_, objective_.tallies());
    for_each_chunk([&](Range some, int thread) {
      add_scores(more, some, thread);
      objective_.evaluate(some, tallies[thread]);
    });
    losses = objective_.finish(tallies);
    std::ranges::move(more, std::back_inserter(trees));
  }

  std::vector<BinnedTree> trees;   ///< The trees added to the `start`.
  std::array<double, 2> losses{};  ///< The mean training and validation loss.

 private:
  static constexpr Index chunk = BoostingRows::Scratch::rows;

  template <class Body>
  void for_each_chunk(Body body) const {
    const Index rows = data_.responses.rows;
    const Index run = chunk * std::clamp<Index>(rows / (chunk * 8 * threads_), 1, 16);
    parallel_for(threads_, ceil_div(rows, run), [&](Index task, int thread) {
      for (Index first = task * run; first < std::min(rows, (task + 1) * run); first += chunk)
        body(Range{first, std::min(rows, first + chunk)}, thread);
    });
  }

  void add_scores(std::span<const BinnedTree> more, Range some, int thread) {
    for (Index i = 0; i < std::ssize(more); ++i) {
      rows_.with_leaves(more[i], some, scratch_[thread], [&](const auto* leaves) {
        add_leaves(more[i], std::views::iota(Index{0}, some.size()), leaves,
                   objective_.scores(i % start_.outputs()) + some.begin, 0);
      });
    }
  }

  void choose_rows(Index number) {
    const bool samples = options_.row_fraction < 1;
    if (!samples && (held_.empty() || !chosen_.empty())) return;
    chosen_.resize(data_.responses.rows);
    const std::uint64_t key = Random{options_.seed ^ sampling_seed, number}.bits();
    const auto limit = static_cast<std::uint64_t>(options_.row_fraction * 0x1p53);
    for_each_chunk([&](Range some, int /*thread*/) {
      for (Index row = some.begin; row < some.end; ++row) {
        const bool drawn =
            Random::mix(key + static_cast<std::uint64_t>(data_.first + row)) >> 11U < limit;
        chosen_[row] = std::uint8_t{drawn} & (objective_.is_held(row) ^ 1U);
      }
    });
  }

  BinnedTree grow(Index output, Random random, int thread) {
    GradientGrower& grower = growers_[thread];
    const GradientScale scale = objective_.scale(output);
    const std::uint64_t key = random.bits();
    parallel_ranges(
        growers_.size() == 1 ? threads_ : 1, data_.responses.rows, 8192,
        [&](Range some) { objective_.write_words(output, some, scale, key, grower.words.data()); });
    std::vector<Index> columns(data_.layout.columns());
    std::iota(columns.begin(), columns.end(), 0);
    if (options_.feature_fraction < 1) {
      random.shuffle(std::span{columns});
      columns.resize(static_cast<Index>(
          std::ceil(options_.feature_fraction * static_cast<double>(columns.size()))));
      std::ranges::sort(columns);
    }
    BinnedTree tree = grower.grow(chosen_, columns, scale);
    if (start_.loss == BoostingLoss::absolute || start_.loss == BoostingLoss::quantile)
      refit_leaves(tree, output, thread);
    return tree;
  }

  /// A loss without curvature has no Newton step, so a leaf takes the quantile of its residuals.
  void refit_leaves(BinnedTree& tree, Index output, int thread) {
    const Responses& responses = data_.responses;
    const double unit = std::ldexp(1.0, std::ilogb(objective_.max_residual(output)));
    const double weight_scale = objective_.scale(output).hessian;
    Buffer<GroupedValue> values;
    values.reserve(responses.rows);
    for (Index first = 0; first < responses.rows; first += chunk) {
      const Range some{first, std::min(responses.rows, first + chunk)};
      rows_.with_leaves(tree, some, scratch_[thread], [&](const auto* leaves) {
        for (Index row = some.begin; row < some.end; ++row) {
          if (chosen_.empty() || chosen_[row] != 0)
            values.push_back({leaves[row - first],
                              static_cast<std::uint32_t>(responses.weight(row) * weight_scale),
                              static_cast<float>(objective_.residual(output, row) / unit)});
        }
      });
    }
    const auto steps = group_quantiles(grid_.apart(), values, tree.size(), start_.quantile);
    for (Index node = 0; node < tree.size(); ++node) {
      if (tree.is_leaf(node)) tree.values[node] = options_.rate * unit * steps[node];
    }
  }

  const Grid& grid_;
  int threads_;
  const EnsembleRows& data_;
  const BoostingRows& rows_;
  const BoostingOptions& options_;
  const EnsembleParts& start_;
  std::vector<std::uint8_t> held_;
  std::vector<std::uint8_t> chosen_;  // The rows of this round, or empty for all.
  Objective objective_;
  std::deque<GradientGrower> growers_;
  std::vector<BoostingRows::Scratch> scratch_;
};

}  // namespace lodemill::detail
