#pragma once

#include "lodemill/linear/detail/average.hpp"

namespace lodemill::detail {

/// The most stored values (128 MiB) of data that every rank may hold whole.
inline constexpr Index max_whole_values = Index{1} << 24;

/// The rows of all ranks, in their order. Collective.
inline Batch gather_rows(const Context& context, const LinearProblem& problem) {
  const Index parts = problem.source.parts();
  std::vector<Batch> stripes(std::clamp<Index>(parts, 1, context.threads()));
  const Index expected = problem.total / context.size() * 9 / 8 + 1024;
  parallel_for(context.threads(), std::ssize(stripes), [&](Index i, int /*thread*/) {
    const Index rows = i == 0 ? expected : expected / std::ssize(stripes);
    stripes[i].values.reserve(rows * problem.dense_width);
    stripes[i].entries.reserve(problem.dense_width > 0 ? 0 : rows * problem.mean_nonzeros);
    const Range own = share({0, parts}, std::ssize(stripes), i);
    for (Index part = own.begin; part < own.end; ++part) problem.append_part(part, stripes[i]);
  });
  const auto join = [&](auto member) {
    auto& all = stripes.front().*member;
    for (Batch& other : std::span{stripes}.subspan(1)) {
      const auto own = std::move(other.*member);
      all.insert(all.end(), own.begin(), own.end());
    }
    if (context.size() == 1) return;
    const auto gathered = all_gather(context.ranks(), std::exchange(all, {}));
    all.assign(gathered.all().begin(), gathered.all().end());
  };
  for (Batch& stripe : stripes) {
    std::adjacent_difference(stripe.starts.begin(), stripe.starts.end(), stripe.starts.begin());
    stripe.starts.erase(stripe.starts.begin());
  }
  join(&Batch::values);
  join(&Batch::entries);
  join(&Batch::starts);
  join(&Batch::classes);
  join(&Batch::weights);
  Batch& all = stripes.front();
  all.width = problem.dense_width;
  all.starts.insert(all.starts.begin(), 0);
  std::partial_sum(all.starts.begin(), all.starts.end(), all.starts.begin());
  return std::move(all);
}

/// Stores sparse rows of so many `columns` dense, if that takes no more memory.
inline void make_dense_if_smaller(Batch& batch, Index columns) {
  if (2 * std::ssize(batch.entries) < batch.rows() * columns) return;
  batch.values.assign(batch.rows() * columns, 0);
  for (Index row = 0; row < batch.rows(); ++row) {
    for (const auto [column, value] : batch.sparse_row(row))
      batch.values[row * columns + column] = value;
  }
  batch.entries = Buffer<Term>{};
  batch.width = columns;
}

/// Solves the SVM on all rows at once. The ranks and threads divide the hyperplanes. Returns them,
/// and whether all converged. Collective.
inline std::pair<PlaneWeights, bool> solve_whole(const Context& context,
                                                 const LinearProblem& problem,
                                                 const SvmOptions& options) {
  Batch batch = gather_rows(context, problem);
  const auto columns = compact_columns(batch);
  const Index width = std::ssize(columns);
  make_dense_if_smaller(batch, width);
  std::vector<double> costs = problem.class_weights;
  for (double& cost : costs) cost *= options.c;
  PlaneWeights planes(problem.planes, std::vector<double>(std::ranges::max(columns) + 1));
  std::atomic<bool> failed = false;
  const Range own = share({0, problem.planes}, context.size(), context.rank());
  parallel_for(context.threads(), own.size(), [&](Index i, int /*thread*/) {
    std::vector<double> weights(width);
    if (!solve({batch, width, costs, own.begin + i, problem.planes}, batch, options.loss, 1e-5,
               weights))
      failed = true;
    for (Index column = 0; column < width; ++column)
      planes[own.begin + i][columns[column]] = weights[column] + 0.0;
  });
  for (auto& plane : planes) all_reduce<Sum>(context.ranks(), plane);
  return {std::move(planes), !any_of(context.ranks(), failed)};
}

}  // namespace lodemill::detail
