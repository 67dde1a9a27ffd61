#pragma once

#include "lodemill/cluster/sparse_grid.hpp"

namespace lodemill::detail {

/// The poles (grid lines along one dimension) of the subspaces that differ only in its level. A
/// point's index is (outer index * line length + position) * `inner` + inner index.
struct PoleSet {
  Index outer = 1;
  Index inner = 1;
  std::vector<Index> starts;  // The first index of each level's subspace.
};

/// The pole sets of each dimension. A line of one point is in none.
inline std::vector<std::vector<PoleSet>> pole_sets_of(const SparseGrid& grid) {
  std::vector<std::vector<PoleSet>> all(grid.dimensions());
  using Levels = std::vector<std::pair<int, int>>;
  std::map<Levels, Index> starts;
  std::map<std::pair<int, Levels>, PoleSet> pole_sets;
  grid.for_each_subspace([&](const auto& subspace, auto raised) {
    Levels levels;
    for (const auto& each : raised) levels.emplace_back(each.dimension, each.level);
    starts[levels] = subspace.start;
    for (std::size_t i = 0; i < raised.size(); ++i) {
      Levels others = levels;
      others.erase(others.begin() + static_cast<Index>(i));
      PoleSet& poles = pole_sets[{raised[i].dimension, others}];
      poles.outer = Index{1} << (raised[i].bits - (raised[i].level - 1));
      poles.inner = Index{1} << (subspace.bits - raised[i].bits);
      poles.starts.resize(std::max<std::size_t>(poles.starts.size(), raised[i].level));
      poles.starts[raised[i].level - 1] = subspace.start;
    }
  });
  for (auto& [key, poles] : pole_sets) {
    poles.starts.front() = starts.at(key.second);
    all[key.first].push_back(std::move(poles));
  }
  return all;
}

}  // namespace lodemill::detail
