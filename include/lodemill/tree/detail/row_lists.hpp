#pragma once

#include "lodemill/tree/detail/boosting_rows.hpp"

namespace lodemill::detail {

/// The rows of each node of a level of a boosted tree. Rows are cut into blocks, within which they
/// have 16-bit numbers and are grouped by node, so that a block's partition stays in the cache.
class NodeRowLists {
 public:
  static constexpr Index max_block_rows = 32768;

  /// Some consecutive places in a block.
  struct Run {
    std::uint16_t begin;
    std::uint16_t end;
  };

  NodeRowLists(const BoostingRows& rows, int threads)
      : rows_{rows},
        threads_{threads},
        block_{std::clamp<Index>(ceil_div(rows.rows.rows(), threads == 1 ? 1 : 4 * threads), 2048,
                                 max_block_rows)},
        blocks_{ceil_div(rows.rows.rows(), block_)},
        lists_(rows.rows.rows()),
        scratch_(threads) {}

  [[nodiscard]] Index blocks() const { return blocks_; }
  [[nodiscard]] Range rows_of(Index block) const {
    return {block * block_, std::min((block + 1) * block_, std::ssize(lists_))};
  }

  /// A node's rows in a block, counted from its first.
  [[nodiscard]] std::span<const std::uint16_t> listed(Index node, Index block) const {
    const Run run = runs_[node * blocks_ + block];
    return std::span{lists_}.subspan(block * block_ + run.begin, run.end - run.begin);
  }

  [[nodiscard]] Index size(Index node) const {
    Index rows = 0;
    for (Index block = 0; block < blocks_; ++block) rows += std::ssize(listed(node, block));
    return rows;
  }

  /// Makes a root of the rows that are `chosen`, or of all if that is empty.
  void start(std::span<const std::uint8_t> chosen) {
    runs_.resize(blocks_);
    parallel_for(threads_, blocks_, [&](Index block, int /*thread*/) {
      const Range rows = rows_of(block);
      std::uint16_t* const list = &lists_[rows.begin];
      auto count = static_cast<std::uint16_t>(chosen.empty() ? rows.size() : 0);
      vectorized([&, size = count] {
        for (std::uint16_t i = 0; i < size; ++i) list[i] = i;
      });
      for (std::uint16_t i = 0; !chosen.empty() && i < rows.size(); ++i) {
        list[count] = i;
        count += chosen[rows.begin + i];
      }
      runs_[block] = {0, count};
    });
  }

  /// Replaces the level by the two children of each of the `parents`, which are nodes with splits.
  void partition(std::span<const std::pair<Index, BinSplit>> parents) {
    std::vector<Run> children(2 * parents.size() * blocks_);
    parallel_for(threads_, blocks_, [&](Index block, int thread) {
      auto* const spare = ensure_size(scratch_[thread], block_ * 3 / 2 + 64);
      for (std::size_t i = 0; i < parents.size(); ++i) {
        const auto& [node, split] = parents[i];
        const Run run = runs_[node * blocks_ + block];
        const std::span list(lists_.data() + block * block_ + run.begin, run.end - run.begin);
        const auto middle = static_cast<std::uint16_t>(
            run.begin +
            (list.empty()
                 ? 0
                 : move_right(list, split,
                              rows_.column(split.test.column(), rows_of(block),
                                           reinterpret_cast<std::uint8_t*>(spare + block_ + 32)),
                              spare)));
        children[2 * i * blocks_ + block] = {run.begin, middle};
        children[(2 * i + 1) * blocks_ + block] = {middle, run.end};
      }
    });
    runs_ = std::move(children);
  }

 private:
  /// A stable partition without branches. Returns the number of rows that go left.
  static Index move_right(std::span<std::uint16_t> list, const BinSplit& split,
                          const std::uint8_t* bins, std::uint16_t* spare) {
    Index left = 0;
    const auto move = [&](auto goes_right) {
      std::uint16_t* const own = list.data();
#pragma GCC unroll 4
      for (Index i = 0, size = std::ssize(list); i < size; ++i) {
        const std::uint16_t row = own[i];
        own[left] = spare[i - left] = row;
        left += Index{!goes_right(bins[row])};
      }
    };
    if (split.test.categorical())
      move([&set = split.set](std::uint8_t bin) { return set.has(bin); });
    else
      move([test = split.test](std::uint8_t bin) { return test.above(bin); });
    std::copy_n(spare, std::ssize(list) - left, list.begin() + left);
    return left;
  }

  const BoostingRows& rows_;
  int threads_;
  Index block_;
  Index blocks_;
  Buffer<std::uint16_t> lists_;
  std::vector<Run> runs_;  // For each node, its places in each block.
  std::vector<Buffer<std::uint16_t>> scratch_;
};

}  // namespace lodemill::detail
