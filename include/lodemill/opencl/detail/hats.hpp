#pragma once

#include "lodemill/cluster/detail/steps.hpp"
#include "lodemill/opencl/detail/queue.hpp"

namespace lodemill::opencl::detail {

/// As in `HatWalk`, a hat is the root's times a ratio for each raised dimension. Points lie
/// dimension by dimension, so neighbouring work-items read neighbouring values, and all follow the
/// same subspace.
inline constexpr std::string_view hat_kernels = R"(
typedef struct { int depth, dimension, level, bits, start, parent; } Subspace;

real hat_ratio(real x, int level, int* index) {
  const real scaled = x * (real)(1 << (level - 1));
  *index = min((int)scaled, (1 << (level - 1)) - 1);
  const real within = scaled - *index;
  return fmin(within, 1 - within) / fmin(x, 1 - x);
}

// A work-item adds every `slices`-th point to its own copy of one subspace's sums, so none needs an
// atomic. Those of a small subspace stay in local memory meanwhile.
kernel void add_hats(global const Subspace* subspaces, global const real* points, global const real* roots,
                     int count, int slices, global long* sums) {
  local long cached[16 * 64];
  const int lane = get_local_id(0), slice = get_global_id(0) % slices;
  const Subspace own = subspaces[get_global_id(0) / slices];
  global long* const stored = sums + (size_t)own.start * slices + slice;
  const bool small = own.bits <= 4;
  for (int i = 0; small && i < 1 << own.bits; ++i) cached[i * 64 + lane] = 0;
  for (int point = slice; point < count; point += slices) {
    real value = roots[point];
    int index = 0, part;
    for (Subspace each = own; each.depth > 0; each = subspaces[each.parent]) {
      value *= hat_ratio(points[each.dimension * count + point], each.level, &part);
      index |= part << (own.bits - each.bits);
    }
    if (small) cached[index * 64 + lane] += convert_long_rte(value);
    else stored[(size_t)index * slices] += convert_long_rte(value);
  }
  for (int i = 0; small && i < 1 << own.bits; ++i) stored[(size_t)i * slices] += cached[i * 64 + lane];
}

// A group for each grid point.
kernel void add_slices(global const long* sums, int slices, global long* totals) {
  local long parts[64];
  const int lane = get_local_id(0), lanes = get_local_size(0);
  long sum = 0;
  for (int i = lane; i < slices; i += lanes) sum += sums[get_group_id(0) * slices + i];
  parts[lane] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (lane > 0) return;
  for (int i = 1; i < lanes; ++i) sum += parts[i];
  totals[get_group_id(0)] = sum;
}

// A work-item for each point, with its path from the root in local memory.
kernel void evaluate(global const Subspace* subspaces, int subspace_count, global const real* coefficients,
                     global const real* points, int count, global real* sums, local real* values, local int* indices) {
  const int point = get_global_id(0), lane = get_local_id(0), lanes = get_local_size(0);
  if (point >= count) return;
  values[lane] = 1;
  indices[lane] = 0;
  real sum = coefficients[0];
  for (int i = 1; i < subspace_count; ++i) {
    const Subspace own = subspaces[i];
    const int parent = (own.depth - 1) * lanes + lane;
    int index;
    const real value = values[parent] * hat_ratio(points[own.dimension * count + point], own.level, &index);
    index |= indices[parent] << (own.level - 1);
    values[parent + lanes] = value;
    indices[parent + lanes] = index;
    sum += value * coefficients[own.start + index];
  }
  sums[point] = sum;
}
)";

/// Computes the right-hand side and the density on a device, a piece of the points at a time.
class DeviceHats {
 public:
  DeviceHats(Queue& queue, const SparseGrid& grid, int threads)
      : queue_{queue}, grid_{grid}, threads_{threads} {
    std::vector<std::array<cl_int, 6>> table;
    std::vector<cl_int> path(grid.level() + 1);
    for (const auto& [depth, dimension, level, bits, start] : grid.subspaces()) {
      path[depth + 1] = static_cast<cl_int>(table.size());
      table.push_back({depth, dimension, level, bits, static_cast<cl_int>(start), path[depth]});
    }
    subspaces_ = queue.upload(table);
    const Index busy =
        ceil_div(queue.info().compute_units * (queue.info().gpu ? 4096 : 1), subspace_count());
    slices_ = static_cast<Index>(
        std::min(std::bit_ceil<std::size_t>(std::clamp<Index>(busy, queue.group(), 4096)),
                 std::bit_floor<std::size_t>(queue.piece(8 * grid.size()))));
  }

  void add(const UnitPoints& points, double units) {
    if (sums_() == nullptr) sums_ = queue_.zeros(8 * grid_.size() * slices_);

    const Index group = std::min(queue_.group(), slices_);
    for_each_piece(
        points, units,
        [&](Range piece, const cl::Buffer& coordinates, std::span<const double> roots) {
          queue_.run(add_hats_,
                     {subspace_count() * slices_ / group, group, ceil_div(piece.size(), slices_)},
                     subspaces_, coordinates, queue_.upload_reals(roots), piece.size(), slices_,
                     sums_);
        });
  }

  std::vector<Index> take_sums() {
    std::vector<Index> totals(grid_.size());
    if (sums_() == nullptr) return totals;

    const cl::Buffer result = queue_.allocate(8 * grid_.size());
    queue_.run(add_slices_, grid_.size(), std::min(queue_.group(), slices_), sums_, slices_,
               result);
    queue_.download(result, std::span{totals});
    sums_ = cl::Buffer{};
    return totals;
  }

  void evaluate(std::span<const double> coefficients, const UnitPoints& points,
                std::span<double> densities) {
    if (!std::ranges::equal(coefficients, coefficients_)) upload_coefficients(coefficients);

    const Index group = queue_.group();
    for_each_piece(points, scale_,
                   [&](Range piece, const cl::Buffer& coordinates, std::span<const double> roots) {
                     const cl::Buffer sums = queue_.allocate(piece.size() * queue_.real_bytes());
                     queue_.run(evaluate_, {ceil_div(piece.size(), group), group, subspace_count()},
                                subspaces_, subspace_count(), scaled_, coordinates, piece.size(),
                                sums, cl::Local(grid_.level() * group * queue_.real_bytes()),
                                cl::Local(grid_.level() * group * sizeof(cl_int)));
                     queue_.download_reals(sums, densities.subspan(piece.begin, piece.size()));
                     for (Index i = 0; i < piece.size(); ++i)
                       densities[piece.begin + i] *= roots[i];
                   });
  }

 private:
  [[nodiscard]] Index subspace_count() const { return std::ssize(grid_.subspaces()); }

  /// In many dimensions, coefficients overflow floats and the root's hat underflows. So the device
  /// gets the coefficients scaled to at most 1, and the host multiplies by the root's hat.
  void upload_coefficients(std::span<const double> coefficients) {
    coefficients_.assign(coefficients.begin(), coefficients.end());
    const auto [least, most] = std::ranges::minmax(coefficients);
    scale_ = std::max({-least, most, 1e-300});
    std::vector<double> scaled = coefficients_;
    for (double& value : scaled) value /= scale_;
    scaled_ = queue_.upload_reals(scaled);
  }

  /// Calls `use(piece, coordinates, roots)`, with the root's hat at each point times `factor`.
  template <class Use>
  void for_each_piece(const UnitPoints& points, double factor, Use use) {
    const Index dimensions = grid_.dimensions();
    const Index most = std::min<Index>(queue_.piece(8 * (dimensions + 2)), 1 << 18);
    const double low = queue_.real_bytes() == 8 ? 1e-300 : 1e-30;
    const double high = 1 - (queue_.real_bytes() == 8 ? 0x1p-53 : 0x1p-24);
    for (Index first = 0; first < points.count; first += most) {
      const Index count = std::min(most, points.count - first);
      const std::span coordinates(ensure_size(coordinates_, count * dimensions),
                                  count * dimensions);
      std::vector<double> roots(count, factor);
      parallel_ranges(threads_, count, 1024, [&](Range some) {
        std::vector<double> values(some.size() * dimensions);
        points.fill({first + some.begin, first + some.end}, values.data());
        for (Index dimension = 0; dimension < dimensions; ++dimension) {
          for (Index point = some.begin; point < some.end; ++point) {
            const double x = values[(point - some.begin) * dimensions + dimension];
            const bool inside = x > 1e-300 && x < 1;
            roots[point] *= inside ? 2 * std::min(x, 1 - x) : 0;
            coordinates[dimension * count + point] = inside ? std::clamp(x, low, high) : 0.5;
          }
        }
      });
      use(Range{first, first + count}, queue_.upload_reals(coordinates), roots);
    }
  }

  Queue& queue_;
  const SparseGrid& grid_;
  int threads_;
  PacedKernel add_hats_{queue_.kernel(hat_kernels, "add_hats")};
  cl::Kernel add_slices_ = queue_.kernel(hat_kernels, "add_slices");
  PacedKernel evaluate_{queue_.kernel(hat_kernels, "evaluate")};
  cl::Buffer subspaces_;
  Index slices_ = 1;  // The copies of the sums: enough to keep the device busy, if they fit.
  cl::Buffer sums_;
  std::vector<double> coefficients_;
  cl::Buffer scaled_;  // The coefficients, divided by `scale_`.
  double scale_ = 1;
  Buffer<double> coordinates_;
};

}  // namespace lodemill::opencl::detail
