#pragma once

#include "lodemill/parallel/grid.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill::detail {

/// Moves rows from wherever they lie to even shares, one for each data part of a grid. They keep
/// their order.
class Redistribution {
 public:
  /// Collective.
  Redistribution(const Grid& grid, Index own_rows)
      : grid_{grid}, starts_{all_starts(grid.all(), own_rows)} {}

  [[nodiscard]] Index total() const { return starts_.back(); }

  /// The global indices of the rows that this rank gets.
  [[nodiscard]] Range held() const { return held_by(grid_.all().rank()); }

  /// Returns the `held` rows, where a row has `width_of(model_part)` values. `fill(rows,
  /// model_part, values)` writes those of some of this rank's rows, counted from its first. Rows
  /// that stay on their rank are written straight to their place. Collective.
  template <class T, class WidthOf, class Fill>
  [[nodiscard]] Buffer<T> send_dense(WidthOf width_of, Fill fill) const {
    const Communicator& ranks = grid_.all();
    const Index width = width_of(grid_.model_part());
    Buffer<T> all(held().size() * width);
    std::vector<Buffer<T>> packed(ranks.size());
    std::vector<std::span<const char>> outgoing(ranks.size());
    std::vector<std::span<char>> incoming(ranks.size());
    for (int rank = 0; rank < ranks.size(); ++rank) {
      const Range coming = within(held(), given_by(rank));
      const auto place = std::span{all}.subspan(coming.begin * width, coming.size() * width);
      const int part = rank % grid_.shape().model;
      if (rank != ranks.rank()) {
        packed[rank].resize(going_to(rank).size() * width_of(part));
        outgoing[rank] = chars_of(std::span{packed[rank]});
        incoming[rank] = chars_of(place);
      }
      fill(going_to(rank), part, rank == ranks.rank() ? place.data() : packed[rank].data());
    }
    exchange_chars(ranks, outgoing, incoming);
    return all;
  }

  /// As `send_dense`, for sparse rows: `pack(rows, model_part)` returns their values. Collective.
  template <class T, class Pack>
  [[nodiscard]] Buffer<T> send(Pack pack) const {
    if (grid_.all().size() == 1) return pack(held(), 0);
    std::vector<Buffer<T>> outgoing;
    for (int rank = 0; rank < grid_.all().size(); ++rank)
      outgoing.push_back(pack(going_to(rank), rank % grid_.shape().model));
    RaggedArray<T> incoming;
    all_to_all(grid_.all(), outgoing, incoming);
    return std::move(incoming).take();
  }

 private:
  /// The part of `whole` that lies in `other`, counted from the start of `whole`.
  static Range within(Range whole, Range other) {
    return {std::clamp(other.begin, whole.begin, whole.end) - whole.begin,
            std::clamp(other.end, whole.begin, whole.end) - whole.begin};
  }

  [[nodiscard]] Range given_by(int rank) const { return {starts_[rank], starts_[rank + 1]}; }
  [[nodiscard]] Range held_by(int rank) const {
    return share({0, total()}, grid_.shape().data, rank / grid_.shape().model);
  }
  [[nodiscard]] Range going_to(int rank) const {
    return within(given_by(grid_.all().rank()), held_by(rank));
  }

  const Grid& grid_;
  std::vector<Index> starts_;
};

}  // namespace lodemill::detail
