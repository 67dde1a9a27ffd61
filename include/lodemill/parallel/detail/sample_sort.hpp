#pragma once

#include "lodemill/core/detail/bucket_scatter.hpp"
#include "lodemill/core/detail/radix_sort.hpp"
#include "lodemill/core/random.hpp"
#include "lodemill/parallel/grid.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill::detail {

/// A distributed sample sort of one list for each model part of a grid, all at once.
///
/// Every rank brings items of every list. List j ends on the ranks of model part j, in consecutive
/// runs of about equal size. Splitters compare records as well as values, so the runs stay even
/// when most values are equal. Each item crosses the network once.
class SampleSorter {
 public:
  SampleSorter(Grid grid, int threads)
      : grid_{std::move(grid)}, threads_{threads}, sorter_{threads, grid_.all().storage()} {}

  /// Returns this rank's run, which lasts until the next call. Values are finite or +infinity, and
  /// a list names a record once. Reorders `lists`. Collective.
  std::span<const Keyed> sort(std::span<const std::span<Keyed>> lists) {
    auto run = lists.front();
    if (grid_.all().size() > 1) {
      std::vector<std::span<const Keyed>> outgoing(grid_.all().size());
      partitioned_.resize(lists.size());
      for (int list = 0; list < grid_.shape().model; ++list) {
        if (grid_.shape().data == 1) {
          outgoing[list] = lists[list];
          continue;
        }
        partition(lists[list], splitters(lists[list]), partitioned_[list]);
        for (int part = 0; part < grid_.shape().data; ++part) {
          outgoing[grid_.rank_at(part, list)] = partitioned_[list][part];
        }
      }
      all_to_all(grid_.all(), outgoing, received_);
      run = received_.all();
    }
    sorter_.sort(run);
    return run;
  }

 private:
  static bool precedes(Keyed a, Keyed b) {
    return static_cast<bool>(int{a.value < b.value} |
                             (int{a.value == b.value} & int{a.record < b.record}));
  }

  /// The first item of each run but the first, from a sample that the first rank sorts.
  [[nodiscard]] std::vector<Keyed> splitters(std::span<const Keyed> items) const {
    const Index parts = grid_.shape().data;
    const Index total = all_reduce<Sum>(grid_.all(), std::ssize(items));
    const Index stride = std::max<Index>(1, total / (samples_per_run * parts));
    Random random{default_seed, grid_.all().rank()};
    std::vector<Keyed> own;
    for (Index start = 0; start < std::ssize(items); start += stride) {
      const Index pick = start + random.below(stride);
      if (pick < std::ssize(items)) own.push_back(items[pick]);
    }
    auto gathered = gather(grid_.all(), own);
    const auto sample = gathered.all();
    std::ranges::sort(sample, [](Keyed a, Keyed b) { return precedes(a, b); });
    std::vector<Keyed> result(parts - 1);
    for (Index part = 1; part < parts && !sample.empty(); ++part) {
      result[part - 1] = sample[std::ssize(sample) * part / parts];
    }
    broadcast(grid_.all(), result);
    return result;
  }

  /// How many splitters do not follow `item`: a binary search without branches.
  static Index run_of(Keyed item, std::span<const Keyed> splitters) {
    Index first = 0;
    for (Index count = std::ssize(splitters); count > 1; count -= count / 2) {
      first += precedes(item, splitters[first + count / 2]) ? 0 : count / 2;
    }
    return first + Index{!precedes(item, splitters[first])};
  }

  void partition(std::span<const Keyed> items, std::span<const Keyed> splitters,
                 RaggedArray<Keyed>& runs) {
    const Storage& storage = grid_.all().storage();
    const auto run = [=](Index item) { return run_of(items[item], splitters); };
    runs.resize(scatter_.count(std::ssize(items), grid_.shape().data, threads_, run, storage),
                storage);
    scatter_.scatter(
        [items, out = runs.all()](Index item, Index place) { out[place] = items[item]; });
  }

  /// Keeps a run within about 3% of the mean.
  static constexpr Index samples_per_run = 1024;

  Grid grid_;
  int threads_;
  RadixSorter sorter_;
  BucketScatter scatter_;
  std::vector<RaggedArray<Keyed>> partitioned_;
  RaggedArray<Keyed> received_;
};

}  // namespace lodemill::detail
