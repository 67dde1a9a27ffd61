#pragma once

#include <deque>

#include "lodemill/core/detail/fixed_point.hpp"
#include "lodemill/linear/detail/newton.hpp"
#include "lodemill/linear/detail/passes.hpp"
#include "lodemill/parallel/reductions.hpp"

namespace lodemill::detail {

/// The losses of all rows on all ranks, for `Newton`. Each call is collective, and one pass.
///
/// The sums are in fixed point, so their order does not matter. Their scales come from bounds on
/// every margin and sum, which follow from each column's count and largest magnitude.
class GlobalLosses {
 public:
  GlobalLosses(const Communicator& ranks, const LinearProblem& problem, Passes& passes, double c)
      : ranks_{ranks}, problem_{problem}, passes_{passes}, sums_(passes.threads()) {
    for (const double weight : problem.class_weights) costs_.push_back(c * weight);
    highest_cost_ = std::ranges::max(costs_);
    const auto& weights = problem.catalog.weights;
    if (problem.catalog.weighted)
      highest_cost_ *= all_reduce<Maximum>(ranks, weights.empty() ? 0 : std::ranges::max(weights));
    measure();
  }

  [[nodiscard]] Index width() const { return std::ssize(largest_); }

  /// Computes the evaluation or the Hessian product that each solver needs, in one pass. The
  /// `solvers` are those of the hyperplanes from `first` on.
  void serve(std::deque<Newton>& solvers, Index first) {
    std::vector<Request> requests;
    Index size = 0;
    curved_.resize(solvers.size(), RowBits(passes_.parts()));
    for (Index i = 0; i < std::ssize(solvers); ++i) {
      if (solvers[i].needs() == Newton::Need::nothing) continue;
      const bool product = solvers[i].needs() == Newton::Need::product;
      requests.push_back(
          {solvers[i], first + i, curved_[i], product, bound(solvers[i].point()), size});
      size += product ? width() : 2 * width() + 1;
    }
    const auto sums = sum(size, [&](const Batch& batch, Index part, WideSum* own) {
      for (const Request& request : requests)
        request.product ? add_products(request, batch, request.curved[part], own + request.offset)
                        : add_losses(request, batch, request.curved[part], own + request.offset);
    });
    for (const Request& request : requests) answer(request, &sums[request.offset]);
  }

 private:
  /// For each part, a bit per row: whether it adds to the Hessian at the last weights.
  using RowBits = std::vector<std::vector<std::uint64_t>>;

  struct Request {
    Newton& solver;
    Index plane;
    RowBits& curved;
    bool product;
    double bound;  // An upper bound on |row . point|, at the solver's point.
    Index offset;  // The index of its first sum.
  };

  void add_losses(const Request& request, const Batch& batch, std::vector<std::uint64_t>& curved,
                  WideSum* sums) const {
    const SmoothHinge loss = request.solver.loss();
    const auto worst = loss(-request.bound);
    const double* const weights = request.solver.point().data();
    curved.assign(ceil_div(batch.rows(), 64), 0);
    for (Index i = 0; i < batch.rows(); ++i) {
      const LinearRow row = batch[i];
      const double cost = costs_[batch.classes[i]] * batch.weight(i) / highest_cost_;
      const double side = side_of(batch.classes[i], request.plane, problem_.planes);
      const auto value = loss(side * dot(row, weights));
      if (value.slope == 0) continue;
      sums[2 * width()].add(cost * value.loss / worst.loss * fine_, fine_);
      add(row, -cost * side * value.slope / worst.slope, sums);
      if (!value.curved) continue;
      add<true>(row, cost, sums + width());
      curved[i / 64] |= std::uint64_t{1} << i % 64;
    }
  }

  void add_products(const Request& request, const Batch& batch,
                    std::span<const std::uint64_t> curved, WideSum* sums) const {
    const double* const vector = request.solver.point().data();
    for (Index first = 0; first < batch.rows(); first += 64) {
      for (std::uint64_t bits = curved[first / 64]; bits != 0; bits &= bits - 1) {
        const Index i = first + std::countr_zero(bits);
        add(batch[i],
            costs_[batch.classes[i]] * batch.weight(i) * dot(batch[i], vector) /
                (highest_cost_ * request.bound),
            sums);
      }
    }
  }

  void answer(const Request& request, const WideSum* sums) const {
    const SmoothHinge loss = request.solver.loss();
    const double curvature = highest_cost_ * loss.curvature();
    if (request.product)
      return request.solver.take_product(to_reals(sums, request.bound * curvature));
    const auto worst = loss(-request.bound);
    Evaluation at{sums[2 * width()].value(fine_) / fine_ * highest_cost_ * worst.loss,
                  to_reals(sums, highest_cost_ * worst.slope), to_reals(sums + width(), curvature)};
    for (Index i = 0; i < width(); ++i) at.diagonal[i] *= largest_[i];
    request.solver.take_evaluation(std::move(at));
  }

  void measure() {
    struct ColumnStatistics {
      std::vector<Index> counts;
      std::vector<double> largest;
      Index longest = 0;

      void widen(Index width) {
        counts.resize(width);
        largest.resize(width);
      }
    };
    std::vector<PerThread<ColumnStatistics>> by_thread(passes_.threads());
    passes_.run([&](const Batch& batch, Index /*part*/, int thread) {
      ColumnStatistics& own = by_thread[thread];
      for (Index i = 0; i < batch.rows(); ++i) {
        const auto row = batch[i];
        if (row.width() > std::ssize(own.counts)) own.widen(row.width());
        own.longest = std::max<Index>(own.longest, row.size);
        row.for_each([&](Index column, double value) {
          ++own.counts[column];
          own.largest[column] = std::max(own.largest[column], std::abs(value));
        });
      }
    });
    Index width = 0;
    for (const auto& own : by_thread) width = std::max(width, std::ssize(own.counts));
    width = all_reduce<Maximum>(ranks_, width);
    ColumnStatistics all;
    all.widen(width);
    for (const auto& own : by_thread) {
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
      units_.push_back(largest_[i] > 0 ? fixed_point_scale(all.counts[i], largest_[i]) : 0);
      square_units_.push_back(largest_[i] > 0 ? units_.back() / largest_[i] : 0);
    }
  }

  /// An upper bound of |row . weights| over all rows.
  [[nodiscard]] double bound(const std::vector<double>& weights) const {
    double total = 0;
    double most = 0;
    for (Index i = 0; i < width(); ++i) {
      total += std::abs(weights[i]) * largest_[i];
      most = std::max(most, std::abs(weights[i]) * largest_[i]);
    }
    return std::min(total, longest_ * most) + 1e-300;
  }

  /// Adds `factor`, which is from -1 to 1, times each value of the row or times its square.
  template <bool Squares = false>
  void add(LinearRow row, double factor, WideSum* sums) const {
    const double* const units = (Squares ? square_units_ : units_).data();
    const double fine = fine_;
    row.for_each([=](Index column, double value) {
      sums[column].add((Squares ? factor * value : factor) * value * units[column], fine);
    });
  }

  [[nodiscard]] std::vector<double> to_reals(const WideSum* sums, double factor) const {
    std::vector<double> reals(width());
    for (Index i = 0; i < width(); ++i) {
      if (units_[i] > 0) reals[i] = sums[i].value(fine_) / units_[i] * factor;
    }
    return reals;
  }

  /// Calls `add_rows(batch, part, sums)` for every part, and returns the global sums.
  template <class AddRows>
  std::span<const WideSum> sum(Index size, AddRows add_rows) {
    constexpr Index cache_line = 8;
    for (auto& own : sums_) own.assign(size + cache_line, {});
    passes_.run([&](const Batch& batch, Index part, int thread) {
      vectorized([&] { add_rows(batch, part, sums_[thread].data()); });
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
  double longest_ = 0;           // The most stored values in a row.
  std::vector<double> largest_;  // The largest magnitude in each column.
  std::vector<double> units_;    // The fixed-point scale of each column.
  std::vector<double> square_units_;
  double fine_ = fixed_point_scale(problem_.total, 1);
  std::vector<std::vector<WideSum>> sums_;
  std::vector<RowBits> curved_;  // For each solver.
};

}  // namespace lodemill::detail
