#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/linear/detail/newton.hpp"
#include "lodemill/linear/detail/passes.hpp"
#include "lodemill/parallel/reductions.hpp"

namespace lodemill::detail {

/// A sum in whole units and whole fractions of one. A single huge value makes the units coarse, and
/// the fractions then carry all other terms.
struct FixedSum {
  Index whole = 0;
  Index fraction = 0;

  /// A unit has `fine` fractions.
  void add(double units, double fine) {
    const auto part = static_cast<Index>(units);
    whole += part;
    fraction += static_cast<Index>((units - static_cast<double>(part)) * fine);
  }

  [[nodiscard]] double value(double fine) const {
    return static_cast<double>(whole) + static_cast<double>(fraction) / fine;
  }
};

/// The losses of all rows on all ranks, for `Newton`. Each call is collective, and one pass.
///
/// Every term is rounded to a whole number of small units before it is added, so the sums are the
/// same in any order. The units follow from bounds: a first pass finds how many values each column
/// has and the largest, and those bound every margin and every sum.
class AllLosses {
 public:
  AllLosses(const Communicator& ranks, const LinearProblem& problem, Passes& passes, double c)
      : ranks_{ranks}, problem_{problem}, passes_{passes}, sums_(passes.threads()) {
    for (const double weight : problem.class_weights) costs_.push_back(c * weight);
    highest_cost_ = std::ranges::max(costs_);
    measure();
  }

  [[nodiscard]] Index width() const { return std::ssize(largest_); }

  void select(Index plane) { plane_ = plane; }

  Evaluation evaluate(SmoothHinge loss, const std::vector<double>& weights) {
    loss_ = loss;
    weights_ = weights;
    const auto worst = loss(-bound(weights));
    const double most_loss = highest_cost_ * worst.loss;
    const double most_pull = highest_cost_ * worst.slope;
    const auto sums =
        sum(2 * width() + 1, [&](std::span<const Term> row, Index index, FixedSum* own) {
          const double side = side_of(index, plane_, problem_.planes);
          const auto value = loss(side * dot(row, weights.data()));
          if (value.slope == 0) return;
          // Column 0 is 1 in every row, so its units suit any sum of a term from each.
          own[2 * width()].add(costs_[index] * value.loss / most_loss * units_[0], fine_);
          add(row, -costs_[index] * side * value.slope / most_pull, own);
          if (value.curved) add_squares(row, costs_[index] / highest_cost_, own + width());
        });
    Evaluation at{sums.back().value(fine_) / units_[0] * most_loss,
                  to_reals(sums.data(), most_pull),
                  to_reals(sums.data() + width(), highest_cost_ * loss.curvature())};
    for (Index i = 0; i < width(); ++i) at.diagonal[i] *= largest_[i];
    return at;
  }

  std::vector<double> hessian_times(const std::vector<double>& vector) {
    const double most = highest_cost_ * bound(vector);
    const auto sums = sum(width(), [&](std::span<const Term> row, Index index, FixedSum* own) {
      if (!loss_(side_of(index, plane_, problem_.planes) * dot(row, weights_.data())).curved)
        return;
      add(row, costs_[index] * dot(row, vector.data()) / most, own);
    });
    return to_reals(sums.data(), most * loss_.curvature());
  }

 private:
  void measure() {
    struct Seen {
      std::vector<Index> counts;
      std::vector<double> largest;
      Index longest = 0;

      void widen(Index width) {
        counts.resize(width);
        largest.resize(width);
      }
    };
    std::vector<PerThread<Seen>> seen(passes_.threads());
    passes_.run([&](const Batch& batch, int thread) {
      Seen& own = seen[thread];
      for (Index i = 0; i < batch.rows(); ++i) {
        const auto row = batch.row(i);
        if (row.back().column >= std::ssize(own.counts)) own.widen(row.back().column + 1);
        own.longest = std::max(own.longest, std::ssize(row));
        for (const auto [column, value] : row) {
          ++own.counts[column];
          own.largest[column] = std::max<double>(own.largest[column], std::abs(value));
        }
      }
    });
    Index width = 0;
    for (const auto& own : seen) width = std::max(width, std::ssize(own.counts));
    width = all_reduce<Maximum>(ranks_, width);
    Seen all;
    all.widen(width);
    for (const auto& own : seen) {
      all.longest = std::max(all.longest, own.longest);
      for (std::size_t i = 0; i < own.counts.size(); ++i) {
        all.counts[i] += own.counts[i];
        all.largest[i] = std::max(all.largest[i], own.largest[i]);
      }
    }
    all_reduce<Sum>(ranks_, all.counts);
    all_reduce<Maximum>(ranks_, all.largest);
    longest_ = static_cast<double>(all_reduce<Maximum>(ranks_, all.longest));
    largest_ = std::move(all.largest);
    for (Index i = 0; i < width; ++i) {
      const double mass = static_cast<double>(all.counts[i]) * largest_[i];
      units_.push_back(mass > 0 ? 0x1p61 / mass : 0);
      square_units_.push_back(mass > 0 ? units_.back() / largest_[i] : 0);
    }
  }

  /// No row's product with `weights` is larger.
  [[nodiscard]] double bound(const std::vector<double>& weights) const {
    double total = 0;
    double most = 0;
    for (Index i = 0; i < width(); ++i) {
      total = std::fma(std::abs(weights[i]), largest_[i], total);
      most = std::max(most, std::abs(weights[i]) * largest_[i]);
    }
    return std::min(total, longest_ * most) + 1e-300;
  }

  /// `factor` is from -1 to 1.
  void add(std::span<const Term> row, double factor, FixedSum* sums) const {
    const double* const units = units_.data();
    const double fine = fine_;
    for (const auto [column, value] : row) sums[column].add(factor * value * units[column], fine);
  }

  void add_squares(std::span<const Term> row, double factor, FixedSum* sums) const {
    const double* const units = square_units_.data();
    const double fine = fine_;
    for (const auto [column, value] : row)
      sums[column].add(factor * value * value * units[column], fine);
  }

  [[nodiscard]] std::vector<double> to_reals(const FixedSum* sums, double factor) const {
    std::vector<double> reals(width());
    for (Index i = 0; i < width(); ++i) {
      if (units_[i] > 0) reals[i] = sums[i].value(fine_) / units_[i] * factor;
    }
    return reals;
  }

  /// Calls `add_row(row, class, sums)` for every row, and returns the sums of all threads and
  /// ranks.
  template <class AddRow>
  std::span<const FixedSum> sum(Index size, AddRow add_row) {
    constexpr Index cache_line = 8;
    for (auto& own : sums_) own.assign(size + cache_line, {});
    passes_.run([&](const Batch& batch, int thread) {
      for (Index i = 0; i < batch.rows(); ++i)
        add_row(batch.row(i), batch.classes[i], sums_[thread].data());
    });
    std::vector<Index> limbs(2 * size);
    for (const auto& own : sums_) {
      for (Index i = 0; i < size; ++i) {
        limbs[2 * i] += own[i].whole;
        limbs[2 * i + 1] += own[i].fraction;
      }
    }
    all_reduce<Sum>(ranks_, limbs);
    for (Index i = 0; i < size; ++i) sums_.front()[i] = {limbs[2 * i], limbs[2 * i + 1]};
    return std::span{sums_.front()}.first(size);
  }

  const Communicator& ranks_;
  const LinearProblem& problem_;
  Passes& passes_;
  std::vector<double> costs_;
  double highest_cost_ = 0;
  double longest_ = 0;           // The most terms in a row.
  std::vector<double> largest_;  // The largest value of each column.
  std::vector<double> units_;    // How many units a value of 1 is.
  std::vector<double> square_units_;
  double fine_ = 0x1p61 / static_cast<double>(problem_.total);
  std::vector<std::vector<FixedSum>> sums_;
  Index plane_ = 0;
  SmoothHinge loss_ = SmoothHinge::squared();
  std::vector<double> weights_;
};

}  // namespace lodemill::detail
