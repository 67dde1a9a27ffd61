#pragma once

#include "lodemill/cluster/detail/pole_sets.hpp"
#include "lodemill/cluster/detail/steps.hpp"
#include "lodemill/opencl/detail/queue.hpp"

namespace lodemill::opencl::detail {

/// The sweeps of `MassMatrix`, with a work-group for each tile: some lines of one pole set. Its
/// work-items share all nodes of those lines, with the line as the fastest index.
inline constexpr std::string_view matrix_kernels = R"(
typedef struct { int starts, levels, inner, first_line, lines, scratch; } Tile;

#define EACH(i, rows) for (int i = get_local_id(0); i < (rows) * tile.lines; i += get_local_size(0))
#define SYNC barrier(CLK_GLOBAL_MEM_FENCE)

int index_of(Tile tile, int start, int points, int i) {
  const int line = tile.first_line + i % tile.lines;
  return start + (line / tile.inner * points + i / tile.lines) * tile.inner + line % tile.inner;
}

// Entry i of the solution of tridiag(1, 4, 1) x = right, where both are 0 at the nodes 0 and `last`.
// The inverse of the infinite matrix decays by 2 - sqrt(3) a step, so each node can add up its own
// terms, with the line mirrored at its ends. Elimination would leave all work-items but one idle.
real solve_at(global const real* right, int i, int lines, int last) {
  const int node = i / lines;
  if (node == 0 || node == last) return 0;
  right += i % lines;
  if (last == 2) return right[lines] / 4;
  const real root = sqrt((real)3);
  real sum = 0;
  for (int step = sizeof(real) == 8 ? 28 : 13; step > 0; --step) {
    const int ahead = (node + step) & (2 * last - 1), behind = (node - step) & (2 * last - 1);
    sum += ahead % last == 0 ? 0 : ahead < last ? right[ahead * lines] : -right[(2 * last - ahead) * lines];
    sum += behind % last == 0 ? 0 : behind < last ? right[behind * lines] : -right[(2 * last - behind) * lines];
    sum *= root - 2;
  }
  return (sum + right[node * lines]) / (2 * root);
}

#define ARRAYS \
  const Tile tile = tiles[get_global_id(0) / get_local_size(0)]; \
  const int lines = tile.lines, size = ((1 << tile.levels) + 1) * lines; \
  global real *surplus = scratch + tile.scratch, *projection = surplus + size; \
  global real *fine = projection + size, *coarse = fine + size, *spare;

kernel void coarsen(global const Tile* tiles, global const int* starts, global real* vector, global real* scratch) {
  ARRAYS
  EACH(i, (1 << tile.levels) + 1) fine[i] = 0;
  for (int level = tile.levels; level > 0; --level) {
    const int points = 1 << (level - 1), start = starts[tile.starts + level - 1];
    SYNC;
    EACH(i, points) {
      global const real* left = fine + i / lines * lines + i;
      surplus[i] = vector[index_of(tile, start, points, i)] + left[lines] - (left[0] + left[2 * lines]) / 2;
    }
    SYNC;
    EACH(i, points - 1) coarse[lines + i] = 3 * (surplus[i] + surplus[lines + i]) / 2;
    SYNC;
    EACH(i, points + 1) projection[i] = solve_at(coarse, i, lines, points);
    SYNC;
    EACH(i, points + 1) coarse[i] = fine[i / lines * lines + i] + projection[i];
    EACH(i, points) {
      vector[index_of(tile, start, points, i)] = (surplus[i] - 3 * (projection[i] + projection[lines + i]) / 4) / points;
    }
    spare = fine, fine = coarse, coarse = spare;
  }
}

kernel void refine(global const Tile* tiles, global const int* starts, global real* vector, global real* scratch) {
  ARRAYS
  for (int level = 1; level <= tile.levels; ++level) {
    const int points = 1 << (level - 1), start = starts[tile.starts + level - 1];
    SYNC;
    EACH(i, points + 1) projection[i] = solve_at(coarse, i, lines, points);
    SYNC;
    EACH(i, points) {
      surplus[i] = vector[index_of(tile, start, points, i)] += 3 * (projection[i] + projection[lines + i]) / 2;
    }
    SYNC;
    EACH(i, points) {
      global real* left = fine + i / lines * lines + i;
      left[lines] = surplus[i];
      if (i >= lines) left[0] = coarse[i] - (surplus[i - lines] + surplus[i]) / 2;
    }
    spare = fine, fine = coarse, coarse = spare;
  }
}

#define ALL(i) for (int i = get_global_id(0); i < size; i += get_global_size(0))

void add_up(real sum, local real* parts, global real* totals) {
  parts[get_local_id(0)] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 1; get_local_id(0) == 0 && i < get_local_size(0); ++i) sum += parts[i];
  if (get_local_id(0) == 0) totals[get_group_id(0)] = sum;
}

kernel void shift(int size, real amount, global const real* direction, global real* image, global real* totals) {
  local real parts[64];
  real sum = 0;
  ALL(i) sum += direction[i] * (image[i] += amount * direction[i]);
  add_up(sum, parts, totals);
}

kernel void advance(int size, real length, global const real* direction, global const real* image,
                    global real* solution, global real* residual, global real* totals) {
  local real parts[64];
  real sum = 0;
  ALL(i) {
    solution[i] += length * direction[i];
    const real rest = residual[i] -= length * image[i];
    sum += rest * rest;
  }
  add_up(sum, parts, totals);
}

kernel void turn(int size, real share, global const real* residual, global real* direction, global real* image) {
  ALL(i) image[i] = direction[i] = residual[i] + share * direction[i];
}
)";

/// The vectors of conjugate gradients on a device. Only partial dot products come back in an
/// iteration.
class DeviceConjugateGradients final : public ConjugateGradients {
 public:
  DeviceConjugateGradients(Queue& queue, const SparseGrid& grid, std::vector<double> right_side,
                           double shift)
      : queue_{queue},
        size_{grid.size()},
        shift_{shift},
        scale_{std::max(std::ranges::max(right_side), 1e-300)},
        groups_{std::min(ceil_div(size_, 4 * queue.group()), 4 * queue.info().compute_units)} {
    for (double& value : right_side) value /= scale_;  // Into the range of floats.
    residual_ = queue.upload_reals(right_side);
    direction_ = queue.upload_reals(right_side);
    image_ = queue.upload_reals(right_side);
    solution_ = queue.zeros(size_ * queue.real_bytes());
    totals_ = queue.allocate(groups_ * queue.real_bytes());
    make_tiles(grid);
  }

  double multiply() override {
    for (PacedKernel* const sweep : {&coarsen_, &refine_}) {
      for (const auto& [tiles, count] : tiles_)
        queue_.run(*sweep, {count, queue_.group(), 1}, tiles, starts_, image_, scratch_);
    }
    queue_.run(shift_kernel_, groups_, queue_.group(), size_, shift_, direction_, image_, totals_);
    return total();
  }

  double advance(double length) override {
    queue_.run(advance_, groups_, queue_.group(), size_, length, direction_, image_, solution_,
               residual_, totals_);
    return total();
  }

  void turn(double share) override {
    queue_.run(turn_, groups_, queue_.group(), size_, share, residual_, direction_, image_);
  }

  std::vector<double> solution() override {
    std::vector<double> values(size_);
    queue_.download_reals(solution_, values);
    for (double& value : values) value *= scale_;
    return values;
  }

 private:
  void make_tiles(const SparseGrid& grid) {
    std::vector<cl_int> starts;
    Index most_scratch = 0;
    for (const auto& pole_sets : pole_sets_of(grid)) {
      std::vector<std::array<cl_int, 6>> tiles;
      Index scratch = 0;
      const auto narrow = [](Index value) { return static_cast<cl_int>(value); };
      for (const auto& [outer, inner, own_starts] : pole_sets) {
        const Index levels = std::ssize(own_starts);
        const Index most = std::max<Index>(1, 256 >> levels);
        for (Index first = 0; first < outer * inner; first += most) {
          const Index lines = std::min(most, outer * inner - first);
          tiles.push_back({narrow(std::ssize(starts)), narrow(levels), narrow(inner), narrow(first),
                           narrow(lines), narrow(scratch)});
          scratch += 4 * ((Index{1} << levels) + 1) * lines;
        }
        for (const Index start : own_starts) starts.push_back(narrow(start));
      }
      tiles_.emplace_back(queue_.upload(tiles), tiles.size());
      most_scratch = std::max(most_scratch, scratch);
    }
    starts_ = queue_.upload(starts);
    scratch_ = queue_.allocate(most_scratch * queue_.real_bytes());
  }

  double total() {
    std::vector<double> parts(groups_);
    queue_.download_reals(totals_, parts);
    return std::accumulate(parts.begin(), parts.end(), 0.0) * scale_ * scale_;
  }

  Queue& queue_;
  Index size_;
  double shift_;
  double scale_;
  Index groups_;
  PacedKernel coarsen_{queue_.kernel(matrix_kernels, "coarsen")};
  PacedKernel refine_{queue_.kernel(matrix_kernels, "refine")};
  cl::Kernel shift_kernel_ = queue_.kernel(matrix_kernels, "shift");
  cl::Kernel advance_ = queue_.kernel(matrix_kernels, "advance");
  cl::Kernel turn_ = queue_.kernel(matrix_kernels, "turn");
  cl::Buffer solution_, residual_, direction_, image_, totals_, starts_, scratch_;
  std::vector<std::pair<cl::Buffer, Index>> tiles_;  // Each dimension's tiles, and their count.
};

}  // namespace lodemill::opencl::detail
