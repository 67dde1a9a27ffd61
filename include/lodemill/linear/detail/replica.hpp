#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/core/buffer.hpp"
#include "lodemill/linear/detail/windows.hpp"
#include "lodemill/linear/model.hpp"

namespace lodemill::detail {

/// An amount to add to one of a replica's numbers.
struct Update {
  Index place;
  double amount;
};

/// What some steps add to a replica. It is summed in an array if that is shorter than the list of
/// their terms would be, so its cost never exceeds theirs.
class Change {
 public:
  Change(Index size, Index expected_terms) : sums_(size <= expected_terms ? size : 0) {}

  [[nodiscard]] bool dense() const { return !sums_.empty(); }

  void add(std::span<const Term> row, double factor, Index start) {
    if (dense()) return add_scaled(row, factor, sums_.data() + start);
    for (const auto [column, value] : row) list_.push_back({start + column, factor * value});
  }

  /// Moves it into `updates`, and starts afresh. A dense one lists every place, in order.
  void take(std::vector<Update>& updates) {
    updates.swap(list_);
    list_.clear();
    if (!dense()) return;
    updates.resize(sums_.size());
    for (Index place = 0; place < std::ssize(sums_); ++place)
      updates[place] = {place, std::exchange(sums_[place], 0)};
  }

 private:
  std::vector<double> sums_;
  std::vector<Update> list_;
};

/// One worker's copy of the weights of all planes.
///
/// The weights are a scale times an array, so the penalty shrinks them all by one multiplication,
/// and a step costs only the terms of its rows. All workers have the same scale after the same
/// number of steps, and so can exchange changes to their arrays.
class Replica {
 public:
  Replica(Loss loss, Index width, Index planes)
      : loss_{loss}, width_{width}, planes_{planes}, values_(width * planes, 0) {}

  static double loss(Loss kind, double margin) {
    if (kind == Loss::hinge) return std::max(0.0, 1 - margin);
    return std::max(0.0, -margin) + std::log1p(std::exp(-std::abs(margin)));
  }

  /// Finds the step on a mini-batch, and applies the penalty's part of it. `rate` is that of one
  /// row. The batch is followed by `ahead` more examples, whose terms are fetched meanwhile.
  void aim(std::span<const Example> batch, Index ahead, double rate, double shrinkage) {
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

  /// Takes the step that `aim` found.
  void step() {
    for_each_push([this](auto row, double factor, Index start) {
      add_scaled(row, factor, values_.data() + start);
    });
  }

  /// Adds that step to `change` instead.
  void record(Change& change) const {
    for_each_push([&](auto row, double factor, Index start) { change.add(row, factor, start); });
  }

  void apply(std::span<const Update> updates, double factor) {
    for (const auto [place, amount] : updates) values_[place] += factor * amount;
  }

  /// Adds the weights of all planes, one after another, to `sums`.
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

  /// Shuffled rows come from memory, and waiting for each would take longer than the work on it.
  /// Always inlined: GCC drops a call that only prefetches, as having no effect.
  [[gnu::always_inline]] static void prefetch(const Example& example) {
    for (std::int32_t term = 0; term < std::min(example.size + 7, 128); term += 8)
      __builtin_prefetch(example.terms + std::min(term, example.size - 1));
  }

  template <class Push>
  void for_each_push(Push push) const {
    for (Index i = 0; i < std::ssize(batch_); ++i) {
      for (Index plane = 0; plane < planes_; ++plane) {
        if (const double factor = factors_[i * planes_ + plane]; factor != 0)
          push(batch_[i].row(), factor, plane * width_);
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
