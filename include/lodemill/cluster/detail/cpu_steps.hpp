#pragma once

#include "lodemill/cluster/detail/hat_walk.hpp"
#include "lodemill/cluster/detail/mass_matrix.hpp"
#include "lodemill/cluster/detail/steps.hpp"

namespace lodemill::detail {

/// Runs the clustering's kernels on CPU threads.
class CpuSteps final : public ClusterSteps {
 public:
  CpuSteps(SparseGrid grid, int threads)
      : grid_{std::move(grid)},
        threads_{threads},
        workers_(threads,
                 {{HatWalk{grid_}, std::vector<double>(HatWalk::block * grid_.dimensions()), {}}}) {
  }

  [[nodiscard]] Index batch() const override { return threads_ == 1 ? 256 : Index{512} * threads_; }

  void add_hats(const UnitPoints& points, double units) override {
    for_each_block(points, [&](Worker& worker, Range /*block*/) {
      worker.sums.resize(grid_.size());
      worker.walk.accumulate(units, worker.sums.data());
    });
  }

  std::vector<Index> take_hat_sums() override {
    std::vector<Index> total(grid_.size());
    for (Worker& worker : workers_) {
      const auto sums = std::exchange(worker.sums, {});
      std::transform(sums.begin(), sums.end(), total.begin(), total.begin(), std::plus{});
    }
    return total;
  }

  std::unique_ptr<ConjugateGradients> solver(std::vector<double> right_side,
                                             double shift) override {
    const auto times = [matrix = MassMatrix{grid_, threads_}](std::vector<double> vector) mutable {
      matrix.multiply(vector);
      return vector;
    };
    return std::make_unique<CpuConjugateGradients>(times, shift, std::move(right_side));
  }

  void evaluate(std::span<const double> coefficients, const UnitPoints& points,
                std::span<double> densities) override {
    for_each_block(points, [&](Worker& worker, Range block) {
      std::copy_n(worker.walk.evaluate(coefficients.data()).begin(), block.size(),
                  densities.begin() + block.begin);
    });
  }

  TreeSearch search(const KdTree& tree, Index offset) override {
    return [&tree, offset, threads = threads_](const KdTree& queries, Range leaves,
                                               std::span<Neighbour> found) {
      find_nearest(queries, leaves, tree, offset, found, threads);
    };
  }

 private:
  struct Worker {
    HatWalk walk;
    std::vector<double> coordinates;
    std::vector<Index> sums;
  };

  template <class Use>
  void for_each_block(const UnitPoints& points, Use use) {
    parallel_for(threads_, ceil_div(points.count, HatWalk::block), [&](Index task, int thread) {
      const Range block{task * HatWalk::block, std::min(points.count, (task + 1) * HatWalk::block)};
      Worker& worker = workers_[thread];
      points.fill(block, worker.coordinates.data());
      worker.walk.load(block.size(), [&](Index i, Index dimension) {
        return worker.coordinates[i * grid_.dimensions() + dimension];
      });
      use(worker, block);
    });
  }

  SparseGrid grid_;
  int threads_;
  std::vector<PerThread<Worker>> workers_;
};

}  // namespace lodemill::detail
