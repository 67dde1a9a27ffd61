#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/linear/detail/windows.hpp"
#include "lodemill/linear/model.hpp"

namespace lodemill::detail {

/// An increment of one element of a `Replica`.
struct Update {
  Index index;
  double amount;
};

/// The sum of some steps' updates to a replica. It is a dense array if that is shorter than the
/// list of updates would be, so its cost never exceeds theirs.
class WeightDelta {
 public:
  WeightDelta(Index size, Index expected_terms) : sums_(size <= expected_terms ? size : 0) {}

  [[nodiscard]] bool dense() const { return !sums_.empty(); }

  void add(LinearRow row, double factor, Index start) {
    if (dense()) return add_scaled(row, factor, sums_.data() + start);
    row.for_each([&](Index column, double value) {
      list_.push_back({start + column, factor * value});
    });
  }

  /// Moves the delta into `updates`, and resets it. A dense delta lists every index, in order.
  void take(std::vector<Update>& updates) {
    updates.swap(list_);
    list_.clear();
    if (!dense()) return;
    updates.resize(sums_.size());
    for (Index index = 0; index < std::ssize(sums_); ++index)
      updates[index] = {index, std::exchange(sums_[index], 0)};
  }

 private:
  std::vector<double> sums_;
  std::vector<Update> list_;
};

/// One worker's copy of the weights of all hyperplanes.
///
/// The weights are a scale times an array, so the penalty shrinks them all by one multiplication,
/// and a step costs only its rows' non-zeros. All workers have the same scale after the same
/// number of steps, and so can exchange changes to their arrays.
class Replica {
 public:
  Replica(Loss loss, Index width, Index planes)
      : loss_{loss}, width_{width}, planes_{planes}, values_(width * planes, 0) {}

  static double loss(Loss kind, double margin) {
    if (kind == Loss::hinge) return std::max(0.0, 1 - margin);
    return std::max(0.0, -margin) + std::log1p(std::exp(-std::abs(margin)));
  }

  /// Computes the gradient step on a mini-batch, and applies its weight decay. `rate` is per row.
  /// The batch is followed in memory by `ahead` more examples, which are prefetched.
  void compute_step(std::span<const Example> batch, Index ahead, double rate, double shrinkage) {
    const double old_scale = scale_;
    scale_ /= 1 + shrinkage;
    batch_ = batch;
    factors_.resize(batch.size() * planes_);
    for (Index i = 0; i < std::ssize(batch); ++i) {
      if (i + lookahead < std::ssize(batch) + ahead) prefetch(batch.data()[i + lookahead]);
      for (Index plane = 0; plane < planes_; ++plane) {
        const double side = side_of(batch[i].index, plane, planes_);
        const double margin =
            side * old_scale * dot(batch[i].row(), values_.data() + plane * width_);
        const double slope = loss_ == Loss::hinge ? (margin < 1 ? 1 : 0)
                                                  : 1 / (1 + std::exp(std::min(margin, 100.0)));
        factors_[i * planes_ + plane] = rate / old_scale * batch[i].weight * side * slope;
      }
    }
  }

  /// Applies the step that `compute_step` found.
  void step() {
    for_each_update([this](auto row, double factor, Index start) {
      add_scaled(row, factor, values_.data() + start);
    });
  }

  /// Adds the step that `compute_step` found to `change`.
  void record(WeightDelta& change) const {
    for_each_update([&](auto row, double factor, Index start) { change.add(row, factor, start); });
  }

  void apply(std::span<const Update> updates, double factor) {
    for (const auto [index, amount] : updates) values_[index] += factor * amount;
  }

  /// Adds the weights of all hyperplanes, one after another, to `sums`.
  void add_to(std::span<double> sums) const {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += scale_ * values_[i];
  }

  /// The values, and then their scale.
  [[nodiscard]] std::vector<double> state() const {
    std::vector<double> state(values_.size() + 1, scale_);
    std::ranges::copy(values_, state.begin());
    return state;
  }

  void restore(const std::vector<double>& state) {
    scale_ = state.at(values_.size());
    std::copy_n(state.begin(), values_.size(), values_.begin());
  }

 private:
  static constexpr Index lookahead = 6;

  /// Shuffled rows miss the cache, and waiting for each would take longer than the work on it.
  /// Always inlined: GCC drops a call that only prefetches, as having no effect.
  [[gnu::always_inline]] static void prefetch(const Example& example) {
    const Index bytes = example.size * (example.dense ? 4 : 8);
    for (Index byte = 0; byte < std::min<Index>(bytes + 63, 1024); byte += 64)
      __builtin_prefetch(static_cast<const char*>(example.data) + std::min(byte, bytes - 1));
  }

  template <class Visit>
  void for_each_update(Visit visit) const {
    for (Index i = 0; i < std::ssize(batch_); ++i) {
      for (Index plane = 0; plane < planes_; ++plane) {
        if (const double factor = factors_[i * planes_ + plane]; factor != 0)
          visit(batch_[i].row(), factor, plane * width_);
      }
    }
  }

  Loss loss_;
  Index width_;
  Index planes_;
  double scale_ = 1;
  Buffer<double> values_;
  std::span<const Example> batch_;
  std::vector<double> factors_;
};

}  // namespace lodemill::detail
