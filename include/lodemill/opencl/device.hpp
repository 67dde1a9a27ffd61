#pragma once

#include "lodemill/cluster/detail/steps.hpp"
#include "lodemill/opencl/detail/conjugate_gradients.hpp"
#include "lodemill/opencl/detail/hats.hpp"
#include "lodemill/opencl/detail/search.hpp"
#include "lodemill/parallel/context.hpp"

namespace lodemill::opencl {
namespace detail {

/// Runs the clustering's kernels on an OpenCL device.
class DeviceSteps final : public ClusterSteps {
 public:
  DeviceSteps(std::shared_ptr<Queue> queue, SparseGrid grid, int threads)
      : queue_{std::move(queue)},
        grid_{std::move(grid)},
        threads_{threads},
        hats_{*queue_, grid_, threads} {
    // Four vectors, and the scratch space of the sweeps.
    if (const Index needed = 12 * grid_.size() * queue_->real_bytes(); needed > queue_->memory()) {
      fail("a grid of ", grid_.size(), " points needs ", needed >> 20,
           " MiB on the device, where this rank has ", queue_->memory() >> 20,
           "; lower the `level`");
    }
  }

  [[nodiscard]] Index batch() const override { return 1024 * queue_->info().compute_units; }
  void add_hats(const UnitPoints& points, double units) override { hats_.add(points, units); }
  std::vector<Index> take_hat_sums() override { return hats_.take_sums(); }

  std::unique_ptr<ConjugateGradients> solver(std::vector<double> right_side,
                                             double shift) override {
    return std::make_unique<DeviceConjugateGradients>(*queue_, grid_, std::move(right_side), shift);
  }

  void evaluate(std::span<const double> coefficients, const UnitPoints& points,
                std::span<double> densities) override {
    hats_.evaluate(coefficients, points, densities);
  }

  TreeSearch search(const KdTree& tree, Index offset) override {
    return [search = std::make_shared<DeviceSearch>(*queue_, tree, offset, threads_, totals_)](
               const KdTree& queries, Range leaves, std::span<Neighbour> found) {
      (*search)(queries, leaves, found);
    };
  }

  [[nodiscard]] Index undecided_points() const override { return totals_.undecided; }

 private:
  std::shared_ptr<Queue> queue_;
  SparseGrid grid_;
  int threads_;
  DeviceHats hats_;
  SearchTotals totals_;
};

}  // namespace detail

/// Which OpenCL device a `Device` opens, and how it uses it.
struct DeviceOptions {
  /// An index into each host's `devices()`. By default a host's ranks take its GPUs in turn, or its
  /// other devices if it has none.
  std::optional<int> number = {};
  /// The device memory to use, in bytes. By default the ranks share three quarters of it.
  std::optional<Index> memory = {};
  bool doubles = true;  ///< Compute the density in double precision, if the device supports it.
  /// The time to aim at for one launch of a kernel. Drivers end those that run for seconds.
  double launch_seconds = 0.1;
};

/// An OpenCL device for each rank, to put in `ClusterOptions::device`. Keep it between runs, since
/// it holds the compiled kernels. Copies share one queue, so use them from one thread at a time.
class Device {
 public:
  /// Throws on all ranks if any lacks its device. Collective.
  explicit Device(const Context& context, DeviceOptions options = {})
      : queue_{context.collectively([&] { return open(context, options); })} {}

  /// Opens a device only on the ranks where it is `wanted`. Collective.
  static std::optional<Device> open_if(bool wanted, const Context& context,
                                       DeviceOptions options = {}) {
    return context.collectively(
        [&] { return wanted ? std::optional{Device{open(context, options)}} : std::nullopt; });
  }

  [[nodiscard]] const DeviceInfo& info() const { return queue_->info(); }

  /// The number of kernel launches on this rank so far.
  [[nodiscard]] Index launches() const { return queue_->launches(); }

  std::unique_ptr<lodemill::detail::ClusterSteps> operator()(
      const lodemill::detail::SparseGrid& grid, int threads) const {
    return std::make_unique<detail::DeviceSteps>(queue_, grid, threads);
  }

 private:
  explicit Device(std::shared_ptr<detail::Queue> queue) : queue_{std::move(queue)} {}

  static std::shared_ptr<detail::Queue> open(const Context& context, const DeviceOptions& options) {
    using detail::fail;
    const lodemill::detail::MaskedTraps masked;
    auto all = devices();
    const std::string where =
        context.size() > 1 ? detail::concat(" on the host of rank ", context.rank()) : "";
    if (all.empty()) fail("there is no OpenCL device", where, "; is a driver installed?");
    if (options.memory.value_or(1) < 1) fail("the `memory` of a device must be at least 1 byte");
    if (!(options.launch_seconds > 0)) fail("`launch_seconds` must be above 0");
    if (options.number) {
      if (!Range{0, std::ssize(all)}.contains(*options.number))
        fail("there is no OpenCL device ", *options.number, where, "; they are numbered from 0 to ",
             all.size() - 1);
      all = {all[*options.number]};
    } else if (std::ranges::any_of(all, &DeviceInfo::gpu)) {
      std::erase_if(all, [](const DeviceInfo& device) { return !device.gpu; });
    }
    const DeviceInfo& own = all[context.host_rank() % all.size()];
    const Index sharers = ceil_div(context.host_size(), std::ssize(all));
    return std::make_shared<detail::Queue>(own,
                                           options.memory.value_or(own.memory / 4 * 3 / sharers),
                                           options.doubles && own.doubles, options.launch_seconds);
  }

  std::shared_ptr<detail::Queue> queue_;
};

}  // namespace lodemill::opencl
