#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/threads.hpp"

namespace lodemill::detail {

/// A parallel counting sort: puts items into contiguous buckets, such as one for each rank.
///
/// With few buckets, each step would wait for the last one's update of the same counter. So four
/// items in a row use four sets of counters, and the order within a bucket is not that of the
/// items.
class BucketScatter {
 public:
  /// Finds the bucket of each of `items` items, by `bucket_of(item)`. Returns the buckets' sizes.
  template <class BucketOf>
  std::span<const Index> count(Index items, Index buckets, int threads, BucketOf bucket_of,
                               const Storage& storage = {}) {
    items_ = items;
    threads_ = threads;
    std::uint32_t* const targets = ensure_size(targets_, items, storage);
    constexpr Index cache_line = 16;
    counters_.assign(threads, std::vector<Index>(lanes * buckets + cache_line));
    parallel_for(threads, threads, [&](Index stripe, int /*thread*/) {
      const Range range = share({0, items}, threads, stripe);
      const BucketOf own = bucket_of;
      for (Index item = range.begin; item < range.end; ++item) {
        targets[item] = static_cast<std::uint32_t>(lanes * own(item) + (item & (lanes - 1)));
      }
      Index* const counters = counters_[stripe].data();
      for (Index item = range.begin; item < range.end; ++item) ++counters[targets[item]];
    });
    sizes_.assign(buckets, 0);
    for (Index counter = 0, place = 0; counter < lanes * buckets; ++counter) {
      for (auto& own : counters_) {
        sizes_[counter / lanes] += own[counter];
        place += std::exchange(own[counter], place);
      }
    }
    return sizes_;
  }

  /// Calls `put(item, place)` for each counted item, with its output index. Once per `count`.
  template <class Put>
  void scatter(Put put) {
    parallel_for(threads_, threads_, [&](Index stripe, int /*thread*/) {
      const Range range = share({0, items_}, threads_, stripe);
      const Put own = put;
      const std::uint32_t* const targets = targets_.data();
      Index* const next = counters_[stripe].data();
      for (Index item = range.begin; item < range.end; ++item) own(item, next[targets[item]]++);
    });
  }

 private:
  static constexpr Index lanes = 4;

  Index items_ = 0;
  int threads_ = 1;
  Buffer<std::uint32_t> targets_;
  std::vector<std::vector<Index>> counters_;
  std::vector<Index> sizes_;
};

}  // namespace lodemill::detail
