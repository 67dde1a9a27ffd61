#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/kernels/detail/vector_math.hpp"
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
  [[nodiscard]] Index size() const { return std::ssize(sums_); }

  void add(LinearRow row, double factor, Index start) {
    if (dense()) return add_scaled(row, factor, sums_.data() + start);
    row.for_each([&](Index column, double value) {
      list_.push_back({start + column, factor * value});
    });
  }

  double* sums() { return sums_.data(); }

  void add(Index index, double amount) {
    if (dense())
      sums_[index] += amount;
    else if (amount != 0)
      list_.push_back({index, amount});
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

/// One worker's copy of the weights of all hyperplanes. A step costs only its rows' non-zeros; the
/// penalty, which touches every weight, is applied for many steps at once.
class Replica {
 public:
  Replica(Loss loss, Index width, Index planes)
      : loss_{loss}, width_{width}, planes_{planes}, values_(width * planes, 0) {}

  static double loss(Loss kind, double margin) {
    if (kind == Loss::hinge) return std::max(0.0, 1 - margin);
    return std::max(0.0, -margin) + std::log1p(std::exp(-std::abs(margin)));
  }

  /// Minus the derivative of the loss by the margin.
  static double slope(Loss kind, double margin) {
    if (kind == Loss::hinge) return margin < 1 ? 1 : 0;
    return 1 / (1 + std::exp(std::min(margin, 100.0)));
  }

  /// Computes the gradient step on a mini-batch. `rate` is per row.
  /// The batch is followed in memory by `ahead` more examples, which are prefetched.
  void compute_step(std::span<const Example> batch, Index ahead, double rate) {
    batch_ = batch;
    factors_.resize(batch.size() * planes_);
    rows_.clear();
    const bool blocked = planes_ > 1 && width_ >= 16 && !batch.empty() && batch.front().dense;
    for (Index i = 0; i < std::ssize(batch); ++i) {
      if (i + lookahead < std::ssize(batch) + ahead) prefetch(batch.data()[i + lookahead]);
      if (blocked) rows_.push_back(batch[i].row().values());
      for (Index plane = 0; plane < planes_ && !blocked; ++plane)
        factors_[i * planes_ + plane] = dot(batch[i].row(), values_.data() + plane * width_);
    }
    if (blocked) {
      starts_.resize(planes_);
      for (Index plane = 0; plane < planes_; ++plane)
        starts_[plane] = values_.data() + plane * width_;
      LODEMILL_KERNEL(dot_rows<float>)(rows_, starts_, width_, factors_.data(), planes_);
    }
    const auto update = [&](auto value_of) {
      for (Index i = 0; i < std::ssize(batch); ++i) {
        for (Index plane = 0; plane < planes_; ++plane) {
          double& own = factors_[i * planes_ + plane];
          own = value_of(own, side_of(batch[i].index, plane, planes_), rate * batch[i].weight);
        }
      }
    };
    if (loss_ == Loss::hinge || factors_.size() < 8)
      return update([&](double value, double side, double length) {
        return length * side * slope(loss_, side * value);
      });
    update([](double value, double side, double /*length*/) {
      return std::clamp(side * value, -100.0, 100.0);
    });
    LODEMILL_KERNEL(exponentiate<double>)(factors_);
    update([](double odds, double side, double length) { return length * side / (1 + odds); });
  }

  /// Applies the step that `compute_step` found.
  void step() {
    if (!rows_.empty())
      return LODEMILL_KERNEL(add_rows<>)(rows_, factors_.data(), planes_, planes_, values_.data(),
                                         width_);
    for_each_update([this](auto row, double factor, Index start) {
      add_scaled(row, factor, values_.data() + start);
    });
  }

  /// Adds the step that `compute_step` found to `change`.
  void record(WeightDelta& change) const {
    if (!rows_.empty() && change.dense())
      return LODEMILL_KERNEL(add_rows<>)(rows_, factors_.data(), planes_, planes_, change.sums(),
                                         width_);
    for_each_update([&](auto row, double factor, Index start) { change.add(row, factor, start); });
  }

  void apply(std::span<const Update> updates, double factor) {
    for (const auto [index, amount] : updates) values_[index] += factor * amount;
  }

  /// Takes `share` of an implicit step of length `length` on the penalty, and adds it to `change`
  /// unless that is null.
  void decay(double length, const ColumnScales& scales, double share, WeightDelta* change) {
    constexpr Index block = 256;
    std::array<double, block> factors;
    for (Index first = 0; first < width_; first += block) {
      const Index count = std::min(block, width_ - first);
      for (Index i = 0; i < count; ++i) factors[i] = scales[first + i];
      vectorized([&] {
        for (Index i = 0; i < count; ++i) {
          const double pull = length * factors[i] * factors[i];
          factors[i] = -share * pull / (1 + pull);
        }
      });
      for (Index plane = 0; plane < planes_; ++plane) {
        double* const values = &values_[plane * width_ + first];
        for (Index i = 0; change != nullptr && i < count; ++i)
          change->add(plane * width_ + first + i, factors[i] * values[i]);
        vectorized([&] {
          for (Index i = 0; i < count; ++i) values[i] += factors[i] * values[i];
        });
      }
    }
  }

  /// Nesterov's extrapolation: repeats `momentum` times the move since the last call, or since
  /// `reset_momentum`.
  void extrapolate(double momentum) {
    for (std::size_t i = 0; i < previous_.size(); ++i)
      values_[i] += momentum * (values_[i] - std::exchange(previous_[i], values_[i]));
  }
  void reset_momentum() { previous_ = values_; }

  /// The weights of all hyperplanes, one after another.
  [[nodiscard]] std::span<const double> weights() const { return values_; }
  [[nodiscard]] std::span<double> weights() { return values_; }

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
  Buffer<double> values_;
  Buffer<double> previous_;  // Empty without momentum.
  std::span<const Example> batch_;
  std::vector<double> factors_;
  // The batch, if its rows are dense and there are several hyperplanes.
  std::vector<const float*> rows_;
  std::vector<const double*> starts_;
};

}  // namespace lodemill::detail
