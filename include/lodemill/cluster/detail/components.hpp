#pragma once

#include "lodemill/cluster/detail/graph.hpp"
#include "lodemill/core/detail/sorted_set.hpp"
#include "lodemill/core/detail/union_find.hpp"
#include "lodemill/parallel/detail/homes.hpp"

namespace lodemill::detail {

/// A partition of all ranks' points, numbered from the largest group, with ties by first row.
struct Groups {
  static constexpr std::int32_t none = -1;

  std::vector<std::int32_t> of_point;  ///< The group of each of this rank's points.
  std::vector<Index> sizes;            ///< The number of rows in each group.
  std::vector<Index> keys = {};        ///< Each group's `GroupPart::key`.
  std::vector<double> significances = {};
  Index dropped = 0;  ///< The number of groups that were too small.
};

/// Some of one rank's points that belong to the group known by `key`.
struct GroupPart {
  Index key = 0;
  Index rows = 0;
  Index first_row = Neighbour::none;

  void add(const GroupPart& other) {
    rows += other.rows;
    first_row = std::min(first_row, other.first_row);
  }
};

/// The `GroupPart` of one of this rank's points, without a key.
inline GroupPart part_of(const PointCloud& cloud, Index point) {
  return {0, cloud.copies()[point], cloud.points().rows[point]};
}

/// Numbers the groups of at least `min_size` rows, given each rank's parts of them and each own
/// point's key. Only those groups reach every rank. Collective.
inline Groups number_groups(const Communicator& ranks, std::vector<GroupPart> parts,
                            std::span<const Index> keys, Index min_size) {
  std::erase_if(parts, [](const GroupPart& part) { return part.rows == 0; });
  parts = send_to_homes(ranks, std::move(parts), [&](const GroupPart& part) {
    return static_cast<int>(part.key % ranks.size());
  });
  std::ranges::sort(parts, {}, &GroupPart::key);
  combine_runs(parts, &GroupPart::key, &GroupPart::add);
  const auto small =
      std::erase_if(parts, [&](const GroupPart& group) { return group.rows < min_size; });
  auto large = all_gather(ranks, parts).take();
  std::ranges::sort(large, {}, [](const GroupPart& group) {
    return std::pair{-group.rows, group.first_row};
  });
  Groups groups;
  groups.dropped = all_reduce<Sum>(ranks, static_cast<Index>(small));
  std::vector<std::pair<Index, std::int32_t>> numbers;
  for (const GroupPart& group : large) {
    numbers.emplace_back(group.key, numbers.size());
    groups.sizes.push_back(group.rows);
    groups.keys.push_back(group.key);
  }
  std::ranges::sort(numbers);
  groups.of_point.reserve(keys.size());
  for (const Index key : keys) {
    const auto found = std::ranges::lower_bound(numbers, std::pair{key, 0});
    groups.of_point.push_back(found != numbers.end() && found->first == key ? found->second
                                                                            : Groups::none);
  }
  return groups;
}

/// Replaces the key of each of this rank's points by the lowest in its connected component, where
/// each rank's `sets` joins its own points and ghosts. Keys pass between neighbouring ranks until
/// none falls. Collective.
inline void spread_lowest_keys(const Graph& graph, const Homes& homes, UnionFind& sets,
                               std::span<Index> keys) {
  const Index first = graph.own().begin;
  for (Index point = 0; point < graph.size(); ++point)
    keys[sets.root(point)] = std::min(keys[sets.root(point)], keys[point]);

  const auto set_of = graph.ranks().size() == 1
                          ? std::vector<double>{}
                          : graph.field(1, [&](Index point) { return first + sets.root(point); });
  std::vector<std::array<Index, 2>> links;
  for (Index ghost = graph.size(); ghost < graph.size_with_ghosts(); ++ghost) {
    if (sets.root(ghost) == ghost) continue;
    const auto other = static_cast<Index>(set_of[ghost]);
    links.push_back({first + sets.root(ghost), other});
    links.push_back({other, first + sets.root(ghost)});
  }
  sort_unique(links);
  links = homes.send(std::move(links), [](const auto& link) { return link[0]; });

  std::vector<std::array<Index, 2>> offers;  // Another rank's set, and a key for it.
  std::vector<Index> offered(links.size(), std::numeric_limits<Index>::max());
  do {
    for (const auto [set, key] :
         homes.send(std::exchange(offers, {}), [](const auto& offer) { return offer[0]; }))
      keys[set - first] = std::min(keys[set - first], key);
    for (std::size_t i = 0; i < links.size(); ++i) {
      const Index key = keys[links[i][0] - first];
      if (std::exchange(offered[i], key) != key) offers.push_back({links[i][1], key});
    }
  } while (any_of(graph.ranks(), !offers.empty()));
  for (Index point = 0; point < graph.size(); ++point) keys[point] = keys[sets.root(point)];
}

/// The connected components of at least `min_size` rows. Points that fail `is_member` are in none,
/// and must be alone in their `sets`. Collective.
template <class IsMember>
Groups components(const PointCloud& cloud, const Graph& graph, UnionFind& sets, Index min_size,
                  IsMember is_member) {
  std::vector<Index> keys(graph.size());
  std::iota(keys.begin(), keys.end(), graph.own().begin);
  spread_lowest_keys(graph, cloud.homes(), sets, keys);
  std::vector<GroupPart> parts;
  std::vector<std::uint32_t> part_of_root(graph.size());
  for (Index point = 0; point < graph.size(); ++point) {
    if (!is_member(point)) continue;
    if (sets.root(point) == point) {
      part_of_root[point] = static_cast<std::uint32_t>(parts.size());
      parts.push_back({keys[point]});
    }
    parts[part_of_root[sets.root(point)]].add(part_of(cloud, point));
  }
  return number_groups(graph.ranks(), std::move(parts), keys, min_size);
}

}  // namespace lodemill::detail
