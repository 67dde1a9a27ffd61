#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "lodemill/cluster/detail/hat_walk.hpp"
#include "lodemill/cluster/detail/mass_matrix.hpp"
#include "lodemill/cluster/detail/nearest.hpp"
#include "lodemill/cluster/detail/steps.hpp"

namespace lodemill::detail {

class CpuGradientSpace final : public GradientSpace {
 public:
  CpuGradientSpace(const SparseGrid& grid, std::vector<double> right_side, double shift,
                   int threads)
      : matrix_{grid, threads},
        shift_{shift},
        solution_(right_side.size()),
        residual_{std::move(right_side)},
        direction_{residual_} {}

  double multiply() override {
    image_ = direction_;
    matrix_.multiply(image_);
    for (std::size_t i = 0; i < image_.size(); ++i) image_[i] += shift_ * direction_[i];
    return std::inner_product(direction_.begin(), direction_.end(), image_.begin(), 0.0);
  }

  double advance(double length) override {
    for (std::size_t i = 0; i < image_.size(); ++i) {
      solution_[i] += length * direction_[i];
      residual_[i] -= length * image_[i];
    }
    return std::inner_product(residual_.begin(), residual_.end(), residual_.begin(), 0.0);
  }

  void turn(double share) override {
    for (std::size_t i = 0; i < direction_.size(); ++i)
      direction_[i] = residual_[i] + share * direction_[i];
  }

  std::vector<double> solution() override { return solution_; }

 private:
  MassMatrix matrix_;
  double shift_;
  std::vector<double> solution_, residual_, direction_, image_;
};

/// The steps on the processor's threads.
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

  std::unique_ptr<GradientSpace> gradient_space(std::vector<double> right_side,
                                                double shift) override {
    return std::make_unique<CpuGradientSpace>(grid_, std::move(right_side), shift, threads_);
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
