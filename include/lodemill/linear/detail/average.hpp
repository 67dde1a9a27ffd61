#pragma once

#include <deque>
#include <mutex>

#include "lodemill/core/detail/sorted_set.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/linear/detail/problem.hpp"
#include "lodemill/linear/detail/subsample_solver.hpp"
#include "lodemill/linear/svm_options.hpp"
#include "lodemill/parallel/packets.hpp"

namespace lodemill::detail {

/// The weights of each hyperplane, by column.
using PlaneWeights = std::vector<std::vector<double>>;

/// The average of the solutions of subsamples 0, 1, 2... Every rank sums them in that order,
/// whichever rank solved them, so the result is reproducible.
class SubsampleAverage {
 public:
  SubsampleAverage(const Context& context, const LinearProblem& problem, const SvmOptions& options)
      : context_{context},
        problem_{problem},
        options_{options},
        sampler_{problem.catalog, std::min(options.subsample_size, problem.total), options.seed},
        costs_{sampler_.importance_weights()},
        batches_(context.threads()) {
    const double ratio = static_cast<double>(problem.total) / static_cast<double>(sampler_.size());
    c_ = options.c * (options.rescale == Rescale::none   ? 1
                      : options.rescale == Rescale::full ? ratio
                                                         : std::sqrt(ratio));
    for (std::size_t i = 0; i < costs_.size(); ++i) costs_[i] *= c_ * problem.class_weights[i];
    halves_.fill(PlaneWeights(problem.planes, std::vector<double>(problem.pilot_width)));
  }

  [[nodiscard]] const StratifiedSampler& sampler() const { return sampler_; }
  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Index solved_here() const { return solved_; }
  [[nodiscard]] bool converged() const { return converged_; }
  [[nodiscard]] const std::vector<LinearModel>& history() const { return history_; }

  /// Extends the average to `count` subsamples. If it must solve any, it also solves those up to
  /// `ahead`, and keeps them for later calls. Collective.
  void extend_to(Index count, Index ahead) {
    if (const Index solved = count_ + std::ssize(waiting_); solved < count)
      solve_together({solved, std::max(count, ahead)});
    for (; count_ < count; waiting_.pop_front()) add(waiting_.front());
    if (start_.empty()) start_ = mean();
  }

  [[nodiscard]] PlaneWeights mean() const {
    PlaneWeights result = halves_[0];
    for (Index plane = 0; plane < problem_.planes; ++plane) {
      std::ranges::transform(
          result[plane], halves_[1][plane], result[plane].begin(),
          [&](double even, double odd) { return (even + odd) / static_cast<double>(count_); });
    }
    return result;
  }

  /// An estimate of the mean loss of all rows, from the pilot rows.
  [[nodiscard]] double loss_of(const PlaneWeights& weights) const {
    double total = 0;
    for (Index plane = 0; plane < problem_.planes; ++plane) {
      total += problem_.pilot_loss(weights[plane], plane, [&](double margin) {
        const double deficit = std::max(0.0, 1 - margin);
        return options_.loss == Loss::hinge ? deficit : deficit * deficit;
      });
    }
    return total;
  }

  /// The fraction of the loss due to sampling noise. An average of half as many subsamples has
  /// twice that noise, so it is estimated by the two halves' excess loss on the pilot rows.
  [[nodiscard]] std::optional<double> unsettled() const {
    if (count_ < 2) return {};
    double gap = 0;
    for (const Index parity : {0, 1}) {
      const Index members = (count_ + 1 - parity) / 2;
      PlaneWeights half = halves_[parity];
      for (auto& plane : half) {
        for (double& weight : plane) weight /= static_cast<double>(members);
      }
      gap += loss_of(half) * static_cast<double>(members) / static_cast<double>(count_);
    }
    const double loss = loss_of(mean());
    return loss > 0 ? std::max(0.0, gap / loss - 1) : 0;
  }

  /// The fraction of |w|^2 / 2 in a subsample's objective, at the average.
  [[nodiscard]] double penalty_share() const {
    const auto weights = mean();
    double penalty = 0;
    for (const auto& plane : weights) penalty += dot(plane, plane) / 2;
    return penalty / (penalty + c_ * static_cast<double>(sampler_.size()) * loss_of(weights));
  }

 private:
  /// Solves each subsample of these `numbers` on one thread of one rank. Collective.
  void solve_together(Range numbers) {
    const auto all = all_gather(context_.ranks(), solve_some(numbers));
    waiting_.resize(numbers.end - count_);
    for (auto rest = all.all(); !rest.empty();) {
      const auto size = 3 + static_cast<Index>(rest[2]) * (1 + problem_.planes);
      waiting_[static_cast<Index>(rest[0]) - count_].assign(rest.begin() + 1, rest.begin() + size);
      rest = rest.subspan(size);
    }
  }

  /// Draws the subsamples of these `numbers`, and fetches their rows. Collective.
  std::vector<std::vector<Index>> prepare(Range numbers) {
    auto samples = sampler_.draw(numbers, context_.threads());
    std::vector<Index> wanted;
    for (const auto& sample : samples) wanted.insert(wanted.end(), sample.begin(), sample.end());
    if (context_.size() > 1) {
      sort_unique(wanted);
    }
    problem_.source.prepare(wanted);
    return samples;
  }

  /// Solves this rank's share of `numbers`, and if the rows are replicated, also those that it
  /// steals from slower ranks. Returns the number and the solution of each. Collective.
  std::vector<double> solve_some(Range numbers) {
    const auto share_of = [&](int rank) { return share(numbers, context_.size(), rank); };
    const Index own = share_of(context_.rank()).size();
    const Range drawn = problem_.source.replicated() ? numbers : share_of(context_.rank());
    const auto samples = prepare(drawn);
    const Index packet = problem_.source.replicated() ? options_.packet_size.value_or(0) : 0;
    std::vector<double> message;
    std::mutex lock;
    Packets packets{context_.ranks(), own, packet};
    while (const auto some = packets.next(packet > 0 ? context_.threads() : own)) {
      parallel_for(context_.threads(), some->items.size(), [&](Index i, int thread) {
        const Index number = share_of(some->home).begin + some->items.begin + i;
        const auto solution =
            solve_all_planes(samples[number - drawn.begin], batches_[thread], packets);
        const std::scoped_lock guard{lock};
        ++solved_;
        message.push_back(static_cast<double>(number));
        message.insert(message.end(), solution.begin(), solution.end());
      });
    }
    return message;
  }

  /// Returns the solution as a message: whether it converged, its number of columns, their indices,
  /// and their weights for each hyperplane.
  std::vector<double> solve_all_planes(std::span<const Index> rows, Batch& batch,
                                       Packets& packets) const {
    batch.clear();
    for (std::size_t first = 0; first < rows.size(); first += 1024) {
      problem_.append_rows(rows.subspan(first, std::min<std::size_t>(1024, rows.size() - first)),
                           batch);
      packets.poll();
    }
    const auto columns = compact_columns(batch);
    const Index width = std::ssize(columns);
    std::vector<double> solution = {1, static_cast<double>(width)};
    solution.insert(solution.end(), columns.begin(), columns.end());
    for (Index plane = 0; plane < problem_.planes; ++plane) {
      packets.poll();
      const Subsample subsample{batch, width, costs_, plane, problem_.planes};
      auto weights = options_.solver ? options_.solver(subsample) : start(plane, columns);
      // Sampling noise dominates a subsample's error, so a loose tolerance is enough.
      if (!options_.solver &&
          !solve(subsample, batch, options_.loss, sampler_.takes_all() ? 1e-7 : 1e-3, weights))
        solution[0] = 0;
      if (std::ssize(weights) != width || !std::isfinite(dot(weights, weights))) {
        fail("the solver must give a finite weight for each of the subsample's ", width,
             " columns");
      }
      solution.insert(solution.end(), weights.begin(), weights.end());
    }
    return solution;
  }

  /// A warm start from the first average, which saves half of the Newton steps.
  [[nodiscard]] std::vector<double> start(Index plane,
                                          std::span<const std::int32_t> columns) const {
    std::vector<double> weights(columns.size());
    for (std::size_t i = 0; i < columns.size() && !start_.empty(); ++i) {
      if (columns[i] < std::ssize(start_[plane])) weights[i] = start_[plane][columns[i]];
    }
    return weights;
  }

  void add(std::span<const double> message) {
    converged_ = converged_ && message[0] != 0;
    const auto columns = message.subspan(2, static_cast<Index>(message[1]));
    message = message.subspan(2 + columns.size());
    const Index width =
        std::max(std::ssize(halves_[0][0]), static_cast<Index>(std::ranges::max(columns)) + 1);
    for (Index plane = 0; plane < problem_.planes;
         ++plane, message = message.subspan(columns.size())) {
      for (auto& half : halves_) half[plane].resize(width);
      auto& sums = halves_[count_ % 2][plane];
      for (std::size_t i = 0; i < columns.size(); ++i)
        sums[static_cast<Index>(columns[i])] += message[i];
    }
    if (std::has_single_bit(static_cast<std::uint64_t>(++count_)) && width <= 4) {
      history_.push_back(problem_.model(options_.loss, mean()));
    }
  }

  const Context& context_;
  const LinearProblem& problem_;
  const SvmOptions& options_;
  StratifiedSampler sampler_;
  double c_;                   // C, rescaled for a subsample.
  std::vector<double> costs_;  // The cost of a drawn row of each class.
  std::vector<PerThread<Batch>> batches_;
  std::array<PlaneWeights, 2> halves_;  // The sums of the even and of the odd subsamples.
  PlaneWeights start_;
  std::deque<std::vector<double>> waiting_;  // The next solutions, which are not yet in the sums.
  Index count_ = 0;
  Index solved_ = 0;
  bool converged_ = true;
  std::vector<LinearModel> history_;
};

}  // namespace lodemill::detail
