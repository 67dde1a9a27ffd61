#pragma once

#include "lodemill/bp/detail/descent.hpp"
#include "lodemill/bp/detail/propagation.hpp"
#include "lodemill/bp/detail/touched_inputs.hpp"
#include "lodemill/training/detail/shuffle.hpp"

namespace lodemill::detail {

inline Output output_of(const NetworkParts& parts) {
  return {parts.layers.back().activation, parts.loss, parts.layers.back().outputs};
}

/// Runs this rank's part of each epoch.
///
/// In a step, the threads divide the rows for the passes, and then the weights for the gradient and
/// the update. If the whole batch is one chunk on one data part, each block of the gradient is
/// applied while it is still in the L1 cache, and never stored.
template <class T>
class Learner {
 public:
  /// If `lazy`, a step updates only those first-layer weights whose inputs are non-zero in its
  /// batch. Collective.
  Learner(const Grid& grid, const Shard<T>& shard, Descent<T>& descent, const Samples<T>& samples,
          Output output, bool sparse, bool lazy, Index batch, int threads)
      : grid_{grid},
        shard_{shard},
        descent_{descent},
        samples_{samples},
        shuffle_{samples.total(), batch, samples.held()},
        most_rows_{all_reduce<Maximum>(grid.all(), shuffle_.most_own())},
        chunks_{ceil_div(most_rows_, chunk_rows)},
        fused_{chunks_ == 1 && grid.shape().data == 1},
        direct_{fused_ && descent.is_plain()},
        team_{threads},
        propagation_{shard, output, sparse, pass_rows(), team_},
        gradient_(!fused_              ? shard.size()
                  : sparse && !direct_ ? shard.offset(0, shard.panels(0))
                                       : 0,
                  T{0}) {
    if (lazy && !direct_)
      touched_.emplace(grid.across_data(), samples, shard[0].depth(), batch, most_rows_);
    if (touched_ && grid.shape().data > 1) packed_.reserve(gradient_.size());
  }

  [[nodiscard]] Index steps() const { return shuffle_.steps(); }
  [[nodiscard]] int threads() const { return team_.size(); }

  /// Returns the mean loss of the rows, each measured before its update. Collective.
  double run_epoch(std::uint64_t seed, Index epoch, const std::function<double(Index)>& rate_at) {
    shuffle_.start_epoch(seed, epoch);
    const double loss = mean_over_team(samples_.total(), [&](int member) {
      // A step allocates nothing and so cannot throw: one check of the peers serves the epoch.
      std::optional<UncheckedCollectives> unchecked;
      if (member == 0) {
        grid_.all().check_peers();
        unchecked.emplace(grid_.all());
      }
      double sum = 0;
      for (Index step = 0; step < steps(); ++step)
        sum += run_step(member, step, descent_.step(step, rate_at(step)));
      return sum;
    });
    descent_.steps += steps();
    return loss;
  }

  /// The mean loss of up to `most` of each data part's rows. Collective.
  double loss_of(const Samples<T>& samples, Index most) {
    std::vector<Index> rows(std::min(most, samples.held().size()));
    std::iota(rows.begin(), rows.end(), 0);
    const Index chunks = ceil_div(all_reduce<Maximum>(grid_.all(), std::ssize(rows)), pass_rows());
    return mean_over_team(all_reduce<Sum>(grid_.across_data(), std::ssize(rows)), [&](int member) {
      double sum = 0;
      for (Index chunk = 0; chunk < chunks; ++chunk) {
        sum += propagation_.forward(member, samples, part_of(rows, chunks, chunk),
                                    descent_.weights.data(), 0);
        team_.barrier();
      }
      return sum;
    });
  }

 private:
  static constexpr Index panel = panel_width<T>;
  static constexpr Index block_rows = 8 * tile_rows;

  [[nodiscard]] Index pass_rows() const { return std::clamp<Index>(most_rows_, 64, chunk_rows); }

  static std::span<const Index> part_of(std::span<const Index> rows, Index chunks, Index chunk) {
    if (chunks == 1) return rows;
    const Range own = share({0, std::ssize(rows)}, chunks, chunk);
    return rows.subspan(own.begin, own.size());
  }

  double mean_over_team(Index rows, const std::function<double(int)>& sum_of) {
    std::vector<double> sums(team_.size());
    team_.run([&](int member) { sums[member] = sum_of(member); });
    const double sum =
        all_reduce<Sum>(grid_.across_data(), std::accumulate(sums.begin(), sums.end(), 0.0));
    // Broadcasts rank 0's sum: thread counts change the rounding, and all ranks must decide alike.
    return all_reduce<Sum>(grid_.all(), grid_.all().rank() == 0 ? sum : 0) /
           static_cast<double>(rows);
  }

  double run_step(int member, Index step, Step<T> factors) {
    const T weight = (direct_ ? -factors.rate : 1) / static_cast<T>(shuffle_.batch(step));
    if (touched_ && member == 0) touched_->find(shuffle_.own_rows(step));
    double loss = 0;
    for (Index chunk = 0; chunk < chunks_; ++chunk) {
      const auto rows = part_of(shuffle_.own_rows(step), chunks_, chunk);
      loss += propagation_.forward(member, samples_, rows, descent_.weights.data(), weight);
      propagation_.backward(member, std::ssize(rows), descent_.weights.data());
      team_.barrier();
      for (Index layer = 0; layer < shard_.count(); ++layer) {
        propagation_.is_sparse(layer) ? learn_sparse(member, std::ssize(rows), factors)
                                      : learn_dense(member, layer, std::ssize(rows), factors);
      }
      team_.barrier();
    }
    if (fused_) return loss;
    if (member == 0) sum_gradient();
    team_.barrier();
    if (touched_) apply_touched(factors, share({0, shard_.panels(0)}, team_.size(), member));
    apply_stored(factors,
                 share({first_stored() / panel, shard_.size() / panel}, team_.size(), member));
    team_.barrier();
    return loss;
  }

  void learn_dense(int member, Index layer, Index rows, Step<T> factors) {
    const Index depth = shard_[layer].depth();
    const Index panels = shard_.panels(layer);
    const Range tasks = share({0, ceil_div(depth, block_rows) * panels}, team_.size(), member);
    alignas(64) std::array<T, block_rows * panel> block;
    for (Index task = tasks.begin; task < tasks.end; ++task) {
      const Index first = task / panels * block_rows;
      const Range inputs{first, std::min(first + block_rows, depth)};
      const Index offset = shard_.offset(layer, task % panels, first);
      T* const target = direct_  ? &descent_.weights[offset]
                        : fused_ ? block.data()
                                 : &gradient_[offset];
      propagation_.dense_gradient(layer, task % panels, inputs, rows, target,
                                  target != block.data(),
                                  descent_.state_at({offset, offset + inputs.size() * panel}));
      if (target == block.data())
        descent_.apply(factors, {offset, offset + inputs.size() * panel}, target);
    }
  }

  void learn_sparse(int member, Index rows, Step<T> factors) {
    const Range panels = share({0, shard_.panels(0)}, team_.size(), member);
    propagation_.sparse_gradient(panels, rows,
                                 direct_ ? descent_.weights.data() : gradient_.data());
    if (fused_ && touched_) return apply_touched(factors, panels);
    if (fused_ && !direct_)
      apply_stored(factors,
                   {shard_.offset(0, panels.begin) / panel, shard_.offset(0, panels.end) / panel});
  }

  /// The offset of the first weight that every step updates.
  [[nodiscard]] Index first_stored() const {
    return touched_ ? shard_.offset(0, shard_.panels(0)) : 0;
  }

  /// Collective.
  void sum_gradient() {
    if (!touched_) return all_reduce<Sum>(grid_.across_data(), gradient_);
    const auto for_each_run = [&, inputs = touched_->inputs()](auto visit) {
      for (Index index = 0; index < shard_.panels(0); ++index) {
        for (const Index input : inputs)
          visit(std::span{gradient_}.subspan(shard_.offset(0, index, input), panel));
      }
      visit(std::span{gradient_}.subspan(first_stored()));
    };
    if (grid_.shape().data == 1) return;
    packed_.clear();
    for_each_run([&](std::span<T> run) { packed_.insert(packed_.end(), run.begin(), run.end()); });
    all_reduce<Sum>(grid_.across_data(), packed_);
    const T* next = packed_.data();
    for_each_run([&](std::span<T> run) {
      next = std::ranges::copy_n(next, std::ssize(run), run.begin()).in;
    });
  }

  /// Updates the weights of the touched inputs. Their penalty and decay are scaled up by the mean
  /// number of steps between two updates.
  void apply_touched(Step<T> factors, Range panels) {
    if (!touched_) return;
    const auto inputs = touched_->inputs();
    for (Index index = panels.begin; index < panels.end; ++index) {
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Index ahead = shard_.offset(0, index, inputs[std::min(i + 6, inputs.size() - 1)]);
        const auto moments = descent_.state_at({ahead, ahead + panel});
        prefetch(moments.data(), std::ssize(moments));
        prefetch(&gradient_[ahead], panel);
        prefetch(&descent_.weights[ahead], panel);
        Step<T> own = factors;
        own.penalty = std::min(factors.penalty * touched_->interval(inputs[i]),
                               std::max(factors.penalty, 1 / (2 * factors.rate)));
        own.shrink = std::max<T>(0, 1 - (1 - factors.shrink) * touched_->interval(inputs[i]));
        const Index row = shard_.offset(0, index, inputs[i]) / panel;
        apply_stored(own, {row, row + 1});
      }
    }
  }

  /// Applies and clears the stored gradient of some panel rows.
  void apply_stored(Step<T> factors, Range rows) {
    for (Index row = rows.begin; row < rows.end; row += block_rows) {
      const Range offsets{row * panel, std::min(row + block_rows, rows.end) * panel};
      descent_.apply(factors, offsets, &gradient_[offsets.begin]);
      std::fill_n(&gradient_[offsets.begin], offsets.size(), T{0});
    }
  }

  const Grid& grid_;
  const Shard<T>& shard_;
  Descent<T>& descent_;
  const Samples<T>& samples_;
  Shuffle shuffle_;
  Index most_rows_;  // The most rows of one step on any rank.
  Index chunks_;
  bool fused_;   // One chunk is the whole batch, so its gradient is applied at once.
  bool direct_;  // `fused_` plain SGD: the gradient, scaled by -rate, is added to the weights.
  Team team_;
  Propagation<T> propagation_;
  Buffer<T> gradient_;
  std::optional<TouchedInputs<T>> touched_;
  Buffer<T> packed_;  // The all-reduce buffer of a lazy step, without the untouched inputs.
};

}  // namespace lodemill::detail
