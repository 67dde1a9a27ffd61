#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "lodemill/core/buffer.hpp"
#include "lodemill/parallel/grid.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill::detail {

/// Moves rows from wherever they lie to even shares, one for each data part of a grid. They keep
/// their order.
class Redistribution {
 public:
  /// Collective.
  Redistribution(const Grid& grid, Index own_rows)
      : grid_{grid}, total_{all_reduce<Sum>(grid.all(), own_rows)} {
    std::array before{own_rows};
    exclusive_scan<Sum>(grid.all(), before);
    given_ = {before[0], before[0] + own_rows};
  }

  [[nodiscard]] Index total() const { return total_; }

  /// The numbers of the rows that this rank had, and of those that it gets.
  [[nodiscard]] Range given() const { return given_; }
  [[nodiscard]] Range held() const { return share_of(grid_.data_part()); }

  /// What the held rows' ranks pack for this one. `pack(rows, model_part)` gives a `Buffer` for a
  /// range of this rank's rows, counted from its first. Collective.
  template <class Pack>
  [[nodiscard]] auto send(Pack pack) const {
    using Packed = decltype(pack(Range{}, 0));
    if (grid_.all().size() == 1) return pack(given_, 0);
    std::vector<Packed> outgoing(grid_.all().size());
    for (int data = 0; data < grid_.shape().data; ++data) {
      const auto [begin, end] = share_of(data);
      const Range rows{std::max(begin, given_.begin) - given_.begin,
                       std::min(end, given_.end) - given_.begin};
      for (int model = 0; model < grid_.shape().model && !rows.empty(); ++model)
        outgoing[grid_.rank_at(data, model)] = pack(rows, model);
    }
    RaggedArray<typename Packed::value_type> incoming;
    all_to_all(grid_.all(), outgoing, incoming);
    return std::move(incoming).take();
  }

 private:
  [[nodiscard]] Range share_of(int data) const {
    return share({0, total_}, grid_.shape().data, data);
  }

  const Grid& grid_;
  Index total_;
  Range given_;
};

}  // namespace lodemill::detail
