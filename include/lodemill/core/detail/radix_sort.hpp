#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/threads.hpp"

namespace lodemill::detail {

#pragma pack(push, 4)
/// A value to sort by, and the record that has it. Packed, since sorting is bound by bytes moved.
struct Keyed {
  double value;
  std::uint32_t record;
};
#pragma pack(pop)

/// The least and the greatest of some values.
struct Extent {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void include(Extent other) {
    low = other.low < low ? other.low : low;
    high = other.high > high ? other.high : high;
  }

  static Extent of(std::span<const Keyed> items) {
    Extent even;
    Extent odd;
    for (std::size_t i = 0; i < items.size(); i += 2) {
      const double next = items[std::min(i + 1, items.size() - 1)].value;
      even.include({items[i].value, items[i].value});
      odd.include({next, next});
    }
    even.include(odd);
    return even;
  }
};

/// Calls `use(bucket_of)` with a map from values to `buckets` buckets that keeps their order, and
/// puts the two ends of `extent` in different buckets.
///
/// Buckets of equal width suit most data. Every third level instead splits the doubles' bit
/// patterns evenly, which suits heavy tails and bounds the depth of the sort.
template <class Use>
void with_bucket_map(Extent extent, Index buckets, int level, Use use) {
  const double scale = (static_cast<double>(buckets) - 0.5) / (extent.high - extent.low);
  if (level % 3 != 2 && std::isnormal(scale)) {
    use([low = extent.low, scale](double value) {
      return static_cast<Index>((value - low) * scale);
    });
    return;
  }
  static constexpr auto ordinal = [](double value) {
    const auto magnitude = std::bit_cast<std::uint64_t>(std::abs(value));
    return value < 0 ? (std::uint64_t{1} << 63U) - magnitude
                     : (std::uint64_t{1} << 63U) + magnitude;
  };
  const auto low = ordinal(extent.low);
  const auto shift = std::bit_width((ordinal(extent.high) - low) / buckets);
  use([low, shift](double value) { return static_cast<Index>((ordinal(value) - low) >> shift); });
}

/// Sorts finite values by most-significant-digit radix passes, whose digits adapt to the range of
/// the values. Two passes sort millions of them: one through memory, and one in the cache.
class RadixSorter {
 public:
  explicit RadixSorter(int threads, const Storage& storage = {})
      : threads_{threads}, workers_(threads), storage_{storage} {}

  /// Sorts `items` in place. Equal values end in no particular order.
  void sort(std::span<Keyed> items) {
    sort_large(items, {ensure_size(spare_, items.size(), storage_), items.size()}, 0);
  }

 private:
  static constexpr Index insertion_limit = 24;
  static constexpr Index cache_limit = 1 << 15;
  static constexpr Index bucket_goal = 1 << 11;
  static constexpr Index max_buckets = 1 << 11;

  struct Worker {
    std::vector<std::uint32_t> ends;
    Buffer<Keyed> copy;
    std::vector<std::pair<std::span<Keyed>, int>> unsorted;
  };

  /// All threads scatter `items` into buckets in `spare`; then each sorts whole buckets back.
  // NOLINTNEXTLINE(misc-no-recursion): every third level takes at least 4 bits off the range.
  void sort_large(std::span<Keyed> items, std::span<Keyed> spare, int level) {
    if (std::ssize(items) <= cache_limit) {
      std::ranges::copy(items, spare.begin());
      sort_small(spare, items, level, workers_.front());
      return;
    }
    const auto starts = scatter(items, spare, level);
    const auto bucket = [&](std::span<Keyed> all, Index i) {
      return all.subspan(starts[i], starts[i + 1] - starts[i]);
    };
    const Index buckets = std::ssize(starts) - 1;
    std::vector<char> unsorted(std::max<Index>(buckets, 0));
    parallel_for(threads_, buckets, [&](Index i, int thread) {
      const auto scattered = bucket(spare, i);
      if (std::ssize(scattered) <= cache_limit) {
        sort_small(scattered, bucket(items, i), level + 1, workers_[thread]);
      } else {
        std::ranges::copy(scattered, bucket(items, i).begin());
        const auto extent = Extent::of(scattered);
        unsorted[i] = static_cast<char>(extent.low < extent.high);
      }
    });
    for (Index i = 0; i < buckets; ++i) {
      if (unsorted[i] != 0) sort_large(bucket(items, i), bucket(spare, i), level + 1);
    }
  }

  /// Returns where each bucket starts in `target`, or nothing if all values are equal.
  [[nodiscard]] std::vector<Index> scatter(std::span<const Keyed> items, std::span<Keyed> target,
                                           int level) const {
    const auto part = [&](Index i) {
      const auto range = share({0, std::ssize(items)}, threads_, i);
      return items.subspan(range.begin, range.size());
    };
    std::vector<Extent> extents(threads_);
    parallel_for(threads_, threads_, [&](Index i, int) { extents[i] = Extent::of(part(i)); });
    Extent extent;
    for (const auto other : extents) extent.include(other);
    if (extent.low == extent.high) return {};

    const Index buckets = std::min(std::ssize(items) / bucket_goal, max_buckets);
    std::vector<std::vector<Index>> places(threads_, std::vector<Index>(buckets));
    std::vector<Index> starts(buckets + 1);
    with_bucket_map(extent, buckets, level, [&](const auto bucket_of) {
      parallel_for(threads_, threads_, [&](Index i, int) {
        for (const Keyed item : part(i)) ++places[i][bucket_of(item.value)];
      });
      for (Index bucket = 0, place = 0; bucket < buckets; starts[++bucket] = place) {
        for (auto& own : places) place += std::exchange(own[bucket], place);
      }
      parallel_for(threads_, threads_, [&](Index i, int) {
        Index* const next = places[i].data();
        Keyed* const out = target.data();
        const auto map = bucket_of;
        for (const Keyed item : part(i)) out[next[map(item.value)]++] = item;
      });
    });
    return starts;
  }

  static void sort_small(std::span<const Keyed> source, std::span<Keyed> target, int level,
                         Worker& worker) {
    if (!scatter_small(source, target, level, worker)) return;
    while (!worker.unsorted.empty()) {
      const auto [items, depth] = worker.unsorted.back();
      worker.unsorted.pop_back();
      worker.copy.assign(items.begin(), items.end());
      scatter_small(worker.copy, items, depth, worker);
    }
    insertion_sort(target);
  }

  /// Scatters `source` into two buckets per item. That leaves `target` nearly sorted, except for
  /// crowded buckets, which join `worker.unsorted`. Returns whether any values differ.
  static bool scatter_small(std::span<const Keyed> source, std::span<Keyed> target, int level,
                            Worker& worker) {
    const auto extent = Extent::of(source);
    if (std::ssize(source) <= insertion_limit || extent.low == extent.high) {
      std::ranges::copy(source, target.begin());
      return extent.low < extent.high;
    }
    const Index buckets = 2 * std::ssize(source);
    worker.ends.assign(buckets, 0);
    std::uint32_t* const next = worker.ends.data();
    with_bucket_map(extent, buckets, level, [&](const auto bucket_of) {
      for (const Keyed item : source) ++next[bucket_of(item.value)];
      std::uint32_t place = 0;
      for (Index bucket = 0; bucket < buckets; ++bucket) {
        const std::uint32_t count = std::exchange(next[bucket], place);
        if (count > insertion_limit) {
          worker.unsorted.emplace_back(target.subspan(place, count), level + 1);
        }
        place += count;
      }
      for (const Keyed item : source) target[next[bucket_of(item.value)]++] = item;
    });
    return true;
  }

  static void insertion_sort(std::span<Keyed> items) {
    for (std::size_t i = 1; i < items.size(); ++i) {
      const Keyed item = items[i];
      if (items[i - 1].value <= item.value) continue;
      std::size_t place = i;
      for (; place > 0 && items[place - 1].value > item.value; --place) {
        items[place] = items[place - 1];
      }
      items[place] = item;
    }
  }

  int threads_;
  std::vector<PerThread<Worker>> workers_;
  Storage storage_;
  Buffer<Keyed> spare_;
};

}  // namespace lodemill::detail
