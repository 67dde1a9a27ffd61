#pragma once

#include "lodemill/core/config.hpp"

namespace lodemill::opencl::detail {

/// A work-item for each query. A group has queries of one leaf, and descends the tree together.
///
/// It computes in floats, so it lists the `LISTED` points with the smallest lower bounds on their
/// distances, for the host to check. As in `KdTree`, points are offsets from their leaf's centre.
/// Centres and boxes are pairs of floats, whose differences stay precise far from the origin.
inline constexpr std::string_view search_kernel = R"(
#define LEAF 64
#define TILE (DIMENSIONS <= 64 ? 64 : 16)
#define STRETCH (1 + 2e-7f * (DIMENSIONS + 16))
#define EACH_DIMENSION(i) _Pragma("unroll 16") for (int i = 0; i < DIMENSIONS; ++i)

float minus(float2 a, float2 b) { return (a.x - b.x) + (a.y - b.y); }

// The squared distance of a box from the point at `offsets` from `centre`.
float gap_of(global const float4* box, local const float2* centre, const float* offsets) {
  float sum = 0;
  EACH_DIMENSION(i) {
    const float4 ends = box[i];
    const float gap = fmax(0.0f, fmax(minus(ends.xy, centre[i]) - offsets[i], offsets[i] - minus(ends.zw, centre[i])));
    sum += gap * gap;
  }
  return sum;
}

// An upper bound on the squared distance that floats give for a true distance of `radius`.
float bound_of(float radius, float margin) {
  const float bound = (radius + margin) * STRETCH;
  return bound * bound;
}

kernel void search(global const float* query_points, global const float2* query_centres, global const float2* limits,
                   int own_index, global const float* points, global const float2* centres, global const float4* boxes,
                   global const float* leaf_margins, int leaf_count, int point_count, int query_count,
                   global int* listed, global float* cutoffs) {
  local float4 tile[DIMENSIONS * TILE / 4];
  local float2 centre[DIMENSIONS];
  local int votes[2];
  const int query = get_global_id(0), lane = get_local_id(0), lanes = get_local_size(0);
  for (int i = lane; i < DIMENSIONS; i += lanes) centre[i] = query_centres[query / LEAF * DIMENSIONS + i];
  if (lane == 0) votes[0] = votes[1] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  float own[DIMENSIONS], origin[DIMENSIONS], lower_bounds[LISTED];
  int indices[LISTED];
  EACH_DIMENSION(i) own[i] = query_points[(query / LEAF * DIMENSIONS + i) * LEAF + query % LEAF], origin[i] = 0;
  const float margin = limits[query].y;
  for (int i = 0; i < LISTED; ++i) lower_bounds[i] = limits[query].x, indices[i] = -1;

  int3 stack[32];  // (node, first leaf, leaf count), the same in all work-items.
  int depth = 0, turn = 0;
  stack[depth++] = (int3)(0, 0, leaf_count);
  while (depth > 0) {
    const int3 node = stack[--depth];
    ++turn;
    const bool wanted = lower_bounds[LISTED - 1] >= 0 && gap_of(boxes + node.x * DIMENSIONS, centre, own) <= bound_of(lower_bounds[LISTED - 1], margin);
    if (wanted) votes[turn % 2] = turn;
    barrier(CLK_LOCAL_MEM_FENCE);
    const bool opened = votes[turn % 2] == turn;
    if (opened && node.z > 1) {
      const int3 left = (int3)(node.x + 1, node.y, node.z / 2);
      const int3 right = (int3)(node.x + 2 * left.z, node.y + left.z, node.z - left.z);
      const bool left_first = gap_of(boxes + left.x * DIMENSIONS, centre, origin) <= gap_of(boxes + right.x * DIMENSIONS, centre, origin);
      stack[depth++] = left_first ? right : left;
      stack[depth++] = left_first ? left : right;
    }
    for (int first = 0; first < (opened && node.z == 1 ? LEAF : 0); first += TILE) {
      // The leaf's points go to local memory, as offsets from the queries' centre.
      for (int i = lane; i < DIMENSIONS * TILE; i += lanes) {
        const int row = node.y * DIMENSIONS + i / TILE;
        ((local float*)tile)[i] = points[row * LEAF + first + i % TILE] + minus(centres[row], centre[i / TILE]);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      const float both = margin + leaf_margins[node.y];
      float bound = bound_of(lower_bounds[LISTED - 1], both);
      for (int four = 0; wanted && four < TILE / 4; ++four) {
        float4 sums = 0;
        EACH_DIMENSION(i) {
          const float4 gaps = tile[i * (TILE / 4) + four] - own[i];
          sums += gaps * gaps;
        }
        if (fmin(fmin(sums.x, sums.y), fmin(sums.z, sums.w)) > bound) continue;
        for (int j = 0; j < 4; ++j, sums = sums.yzwx) {
          int index = node.y * LEAF + first + 4 * four + j;
          if (sums.x > bound || index >= point_count || index == own_index + query) continue;
          float lower = fmax(0.0f, sqrt(sums.x) / STRETCH - both);
          _Pragma("unroll 32") for (int i = 0; i < LISTED; ++i) {
            const bool swaps = lower < lower_bounds[i];
            const float other_lower = lower_bounds[i];
            const int other_index = indices[i];
            lower_bounds[i] = swaps ? lower : other_lower, lower = swaps ? other_lower : lower;
            indices[i] = swaps ? index : other_index, index = swaps ? other_index : index;
          }
          bound = bound_of(lower_bounds[LISTED - 1], both);
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }
  for (int i = 0; i < LISTED; ++i) listed[(size_t)i * query_count + query] = indices[i];
  cutoffs[query] = lower_bounds[LISTED - 1];
}
)";

}  // namespace lodemill::opencl::detail
