#pragma once

#include "lodemill/core/detail/fixed_point.hpp"
#include "lodemill/kernels/detail/vector_math.hpp"
#include "lodemill/tree/detail/ensemble_rows.hpp"
#include "lodemill/tree/detail/gradient_grower.hpp"

#define LODEMILL_KERNELS "lodemill/tree/detail/losses.inc"
#include "lodemill/kernels/detail/for_each_set.inc"

namespace lodemill::detail {

/// The scores of this rank's rows, and the losses and gradients that follow from them. The `ranks`
/// share the rows, of which the `held` ones count only in the validation loss.
class Objective {
 public:
  /// `data` must have been `padded`, and `held` too unless it is empty.
  Objective(const Communicator& ranks, const EnsembleRows& data, const EnsembleParts& model,
            std::span<const std::uint8_t> held)
      : ranks_{ranks},
        responses_{data.responses},
        first_{data.first},
        loss_{model.loss.value_or(BoostingLoss::squared)},
        quantile_{model.quantile},
        outputs_{model.outputs()},
        stride_{padded(responses_.rows)},
        held_{held},
        heaviest_{responses_.largest_weight(ranks)},
        scores_(outputs_ * stride_),
        probabilities_(classifies() ? scores_.size() : 0),
        max_residuals_(classifies() ? 1 : outputs_, 1),
        variances_(outputs_, 1) {
    for (Index k = 0; k < outputs_; ++k) std::fill_n(scores(k), stride_, model.base[k]);
    for (const int part : {0, 1})
      weights_[part] = exact_sum(ranks, responses_.rows, [&](Index row) {
        return is_held(row) == part ? responses_.weight(row) : 0;
      });
  }

  /// The size of an array that the kernels may read for so many rows.
  static Index padded(Index rows) { return 64 * (ceil_div(rows, 64) | 1); }

  [[nodiscard]] double* scores(Index output) { return scores_.data() + output * stride_; }
  [[nodiscard]] std::uint8_t is_held(Index row) const { return held_.empty() ? 0 : held_[row]; }

  [[nodiscard]] double residual(Index output, Index row) const {
    return responses_.targets[output][row] - scores_[output * stride_ + row];
  }

  /// The largest absolute residual of an output, as of the last `finish`.
  [[nodiscard]] double max_residual(Index output) const { return max_residuals_[output]; }

  /// With a constant Hessian the gradient gets nearly all bits, which heavy tails need.
  [[nodiscard]] WordFormat format() const {
    if (responses_.weighted) return {11, 20};
    return classifies() ? WordFormat{15, 16} : WordFormat{15, responses_.total < 1 << 28 ? 1 : 12};
  }

  /// One thread's sums: the losses of the training and the held rows, and the largest residual.
  struct Tally {
    std::array<WideSum, 2> losses = {};
    double max_residual = 0;
  };

  /// Fixes the scale of the losses by the present scores. Collective.
  void calibrate() {
    for (Index k = 0; !classifies() && k < outputs_; ++k)
      max_residuals_[k] = std::max(1e-100, largest_term(ranks_, responses_.rows, [&](Index row) {
                                     return residual(k, row);
                                   }));
    for (const double max_residual : max_residuals_)
      caps_.push_back(classifies()                     ? 64
                      : loss_ == BoostingLoss::squared ? 16 * max_residual * max_residual
                                                       : 4 * max_residual);
  }

  /// A thread's tallies before `evaluate`.
  [[nodiscard]] std::vector<Tally> tallies() const {
    return std::vector<Tally>(max_residuals_.size());
  }

  /// Adds the losses of up to `BoostingRows::Scratch::rows` rows, once their scores have changed.
  void evaluate(Range rows, std::span<Tally> tallies) {
    std::array<double, BoostingRows::Scratch::rows> losses;
    const Index count = 64 * ceil_div(rows.size(), 64);
    if (classifies()) LODEMILL_KERNEL(class_losses)
    (scores(0) + rows.begin, outputs_, stride_, &responses_.classes.of_row[rows.begin], count,
     &probabilities_[rows.begin], losses.data());
    for (Index k = 0; k < std::ssize(tallies); ++k) {
      vectorized([&] {
        if (!classifies())
          tallies[k].max_residual =
              std::max(tallies[k].max_residual, real_losses(k, rows, losses.data()));
        add_losses(k, rows, losses.data(), tallies[k]);
      });
    }
  }

  /// The mean training and validation loss, from all threads' tallies. Each of several real targets
  /// counts relative to its first training loss. Collective.
  std::array<double, 2> finish(std::span<const std::vector<Tally>> all) {
    std::vector<Index> sums(4 * max_residuals_.size());
    std::ranges::fill(max_residuals_, 1e-100);
    for (const auto& tallies : all) {
      for (std::size_t k = 0; k < tallies.size(); ++k) {
        const auto& [losses, max_residual] = tallies[k];
        add_cell(
            std::array{losses[0].whole, losses[0].fraction, losses[1].whole, losses[1].fraction}
                .data(),
            std::span{sums}.subspan(4 * k, 4));
        max_residuals_[k] = std::max(max_residuals_[k], max_residual);
      }
    }
    all_reduce<Sum>(ranks_, sums);
    if (!classifies()) all_reduce<Maximum>(ranks_, max_residuals_);
    std::array<double, 2> means{};
    for (std::size_t k = 0; k < max_residuals_.size(); ++k) {
      const auto mean = [&](Index part) {
        return WideSum{sums[4 * k + 2 * part], sums[4 * k + 2 * part + 1]}.value(fine_) /
               loss_scale(k) / std::max(weights_[part], 1e-300);
      };
      variances_[k] = mean(0);
      if (units_.size() == k)
        units_.push_back(max_residuals_.size() == 1
                             ? 1
                             : std::max(mean(0), 1e-300) * static_cast<double>(outputs_));
      for (const Index part : {0, 1}) means[part] += mean(part) / units_[k];
    }
    return means;
  }

  [[nodiscard]] GradientScale scale(Index output) const {
    const WordFormat bits = format();
    const auto fitting = [&](int room, double largest) {
      return std::ldexp(1.0, room - 1 - std::ilogb(largest * heaviest_));
    };
    if (classifies())
      return {fitting(bits.gradient_bits(), 1.01), fitting(bits.hessian_bits, 0.51), 1, 1e-3, 8};
    const bool squared = loss_ == BoostingLoss::squared;
    return {fitting(bits.gradient_bits(), squared ? 1.01 * max_residuals_[output] : 1.01),
            fitting(bits.hessian_bits, 1.01),
            squared ? variances_[output] : quantile_ * (1 - quantile_)};
  }

  /// Writes the words of some rows, from a multiple of 64 on, for a tree whose hash is `key`.
  void write_words(Index output, Range rows, const GradientScale& scale, std::uint64_t key,
                   Index* words) const {
    const auto pack = [&]<class Derivatives>(Derivatives derivatives) {
      LODEMILL_KERNEL(pack_words<Derivatives>)
      (derivatives, responses_.weighted ? &responses_.weights[rows.begin] : nullptr, rows.size(),
       static_cast<std::uint32_t>(key + static_cast<std::uint64_t>(first_ + rows.begin)),
       format().shift(), words + rows.begin);
    };
    const double g = scale.gradient;
    const double h = scale.hessian;
    if (classifies()) {
      const auto classes = static_cast<double>(outputs_);
      const double factor = outputs_ == 1 ? h : h * classes / (classes - 1);
      const float* const own = &probabilities_[output * stride_ + rows.begin];
      const std::uint16_t* const labels = &responses_.classes.of_row[rows.begin];
      const auto index = static_cast<int>(outputs_ == 1 ? 1 : output);
      return pack([=](Index i, double& gradient, double& hessian) {
        gradient = g * (static_cast<float>(int{labels[i] == index}) - own[i]);
        hessian = factor * std::abs(own[i] * (1 - own[i]));
      });
    }
    const double* const targets = &responses_.targets[output][rows.begin];
    const double* const own = &scores_[output * stride_ + rows.begin];
    const bool squared = loss_ == BoostingLoss::squared;
    pack([=, above = quantile_, below = quantile_ - 1](Index i, double& gradient, double& hessian) {
      const double gap = targets[i] - own[i];
      const double sign = (gap > 0 ? above : 0) + (gap < 0 ? below : 0);
      gradient = g * (squared ? gap : sign);
      hessian = h;
    });
  }

 private:
  [[nodiscard]] bool classifies() const { return responses_.classifies(); }
  [[nodiscard]] double loss_scale(Index k) const {
    return fixed_point_scale(responses_.total, caps_[k] * heaviest_);
  }

  /// Writes the losses of a real target, and returns the largest absolute residual.
  double real_losses(Index output, Range rows, double* losses) const {
    const double factor = loss_ == BoostingLoss::absolute ? 2 : 1;
    const double above = factor * quantile_;
    const double below = factor * (quantile_ - 1);
    const bool squared = loss_ == BoostingLoss::squared;
    const double* const targets = &responses_.targets[output][rows.begin];
    const double* const own = &scores_[output * stride_ + rows.begin];
    Index largest = 0;  // Magnitudes are ordered like their bits, whose maximum vectorises.
    for (Index i = 0; i < rows.size(); ++i) {
      const double gap = targets[i] - own[i];
      losses[i] = gap * (squared ? gap : gap > 0 ? above : below);
      largest = std::max(largest, std::bit_cast<Index>(std::abs(gap)));
    }
    return std::bit_cast<double>(largest);
  }

  void add_losses(Index k, Range rows, double* losses, Tally& tally) const {
    const double cap = caps_[k];
    const double scale = loss_scale(k);
    const double fine = fine_;
    const float* const weights = responses_.weighted ? &responses_.weights[rows.begin] : nullptr;
    for (Index i = 0; i < rows.size(); ++i)
      losses[i] =
          (losses[i] < cap ? losses[i] : cap) * (weights != nullptr ? weights[i] * scale : scale);
    for (int part = 0; part < (held_.empty() ? 1 : 2); ++part) {
      const std::uint8_t* const held = held_.empty() ? nullptr : &held_[rows.begin];
      WideSum sum = tally.losses[part];
      for (Index i = 0; i < rows.size(); ++i)
        sum.add(losses[i] * (held == nullptr || held[i] == part ? 1 : 0), fine);
      tally.losses[part] = sum;
    }
  }

  const Communicator& ranks_;
  const Responses& responses_;
  Index first_;
  BoostingLoss loss_;
  double quantile_;
  Index outputs_;
  Index stride_;
  std::span<const std::uint8_t> held_;
  double heaviest_;
  double fine_ = fixed_point_scale(responses_.total, 1);
  std::array<double, 2> weights_{};  // The total weight of the training and of the held rows.
  Buffer<double> scores_;
  Buffer<float> probabilities_;
  std::vector<double> max_residuals_;
  std::vector<double> caps_;  // A row's loss is clipped to this, so that the sums cannot overflow.
  std::vector<double> variances_;
  std::vector<double> units_;
};

}  // namespace lodemill::detail
