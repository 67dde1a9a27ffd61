#pragma once

#include "lodemill/cluster/detail/linkage.hpp"
#include "lodemill/cluster/detail/rank_boxes.hpp"
#include "lodemill/cluster/detail/relocation.hpp"

namespace lodemill::detail {

/// For each other rank, every `stride`-th of the `points` that lies within `reach` of its box.
inline std::vector<std::vector<std::uint32_t>> points_near_ranks(const Communicator& ranks,
                                                                 const RankBoxes& boxes,
                                                                 const Points& points, double reach,
                                                                 Index stride = 1) {
  std::vector<std::vector<std::uint32_t>> near(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (rank == ranks.rank() || boxes.squared_gap(rank, ranks.rank()) > reach * reach) continue;
    for (Index point = 0; point < points.size(); point += stride) {
      if (boxes.squared_gap(rank, points[point]) <= reach * reach)
        near[rank].push_back(static_cast<std::uint32_t>(point));
    }
  }
  return near;
}

/// Gives this rank a compact share of the points, followed by ghosts: copies of the other ranks'
/// points within reach of it.
class Domain {
 public:
  /// The shares stay where they are if they are about even, and have few ghosts. Collective.
  Domain(const Communicator& ranks, const Periods& periods, double reach, Points& points)
      : ranks_{ranks}, own_{points.size()} {
    if (ranks.size() == 1) return;
    RankBoxes boxes{ranks, points, periods};
    const Index stride = 1 + points.size() / 1024;
    std::array totals{points.size(), Index{0}};
    for (const auto& some : points_near_ranks(ranks, boxes, points, reach, stride))
      totals[1] += stride * std::ssize(some);
    all_reduce<Sum>(ranks, totals);
    redistributed =
        2 * totals[1] > totals[0] || any_of(ranks, points.size() * ranks.size() > 2 * totals[0]);
    if (redistributed) {
      moves_ = move_to_regions(ranks, points);
      own_ = points.size();
      rows_ = points.rows;
      boxes = {ranks, points, periods};
    }
    Points ghosts{points.dimensions};
    auto near = points_near_ranks(ranks, boxes, points, reach);
    for (auto& some : near) {
      for (std::uint32_t& point : some) {
        ghosts.push_back(points[sent_.emplace_back(point)], 0);
        point = static_cast<std::uint32_t>(ghosts.size() - 1);
      }
    }
    exchange_ = {ranks, near, ghosts};
    points.values.reserve(points.values.size() + ghosts.values.size());
    points.values.insert(points.values.end(), ghosts.values.begin(), ghosts.values.end());
    points.rows.resize(own_ + ghosts.size());
    ghost_count = ghosts.size();
  }

  /// For each of the caller's rows, the number of the first core row of its group on any rank, or
  /// `none`. `linkage` loses its sets, and its core flags come into the caller's order. Collective.
  Buffer<std::uint32_t> join_groups(Linkage& linkage, Index first_row) const {
    Buffer<std::uint32_t> keys(linkage.sets.size(), Linkage::none);
    for (Index point = 0; point < own_; ++point) {
      if (linkage.core[point] == 0) continue;
      std::uint32_t& key = keys[linkage.sets[point]];
      key = std::min(key,
                     redistributed ? rows_[point] : static_cast<std::uint32_t>(first_row + point));
    }
    while (ranks_.size() > 1 && any_of(ranks_, propagate_keys(linkage, keys))) {
    }
    linkage.sets.resize(own_);
    linkage.core.resize(own_);
    for (std::uint32_t& set : linkage.sets) set = set == Linkage::none ? set : keys[set];
    linkage.core = moves_.restore(std::move(linkage.core));
    return moves_.restore(std::move(linkage.sets));
  }

  bool redistributed = false;
  Index ghost_count = 0;

 private:
  /// Lowers the key of each core ghost's set to that of its original, and the other way round.
  /// Returns whether any key fell. Collective.
  bool propagate_keys(const Linkage& linkage, Buffer<std::uint32_t>& keys) const {
    bool fell = false;
    const auto lower = [&](Index point, std::uint32_t& offered) {
      if (linkage.core[point] == 0) {
        offered = Linkage::none;
        return;
      }
      std::uint32_t& key = keys[linkage.sets[point]];
      fell = fell || offered < key;
      offered = key = std::min(key, offered);
    };
    Buffer<std::uint32_t> offers(sent_.size(), Linkage::none);
    for (std::size_t i = 0; i < sent_.size(); ++i) lower(sent_[i], offers[i]);
    offers = exchange_.send(offers);
    for (Index i = 0; i < ghost_count; ++i) lower(own_ + i, offers[i]);
    offers = exchange_.reply(offers);
    for (std::size_t i = 0; i < sent_.size(); ++i) lower(sent_[i], offers[i]);
    return fell;
  }

  const Communicator& ranks_;
  Index own_;
  PointExchange moves_;
  Buffer<std::uint32_t> rows_;  // The global row of each own point, once they have moved.
  PointExchange exchange_;
  std::vector<std::uint32_t> sent_;  // The own points that are ghosts elsewhere, rank by rank.
};

}  // namespace lodemill::detail
