#pragma once

#include "lodemill/core/random.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/linear/detail/passes.hpp"
#include "lodemill/parallel/reductions.hpp"

namespace lodemill::detail {

/// A row as a step of SGD needs it.
struct Example {
  const void* data = nullptr;  ///< With `size` and `dense`: a `LinearRow`, without its padding.
  std::int32_t size = 0;
  bool dense = false;
  std::uint16_t index = 0;  ///< The index of the row's class.
  double weight = 0;

  [[nodiscard]] LinearRow row() const { return {data, size, dense}; }
};

/// A row's weight in SGD: its own times its class's, reduced if its norm is so far above the usual
/// that one step on it would undo all others.
class RowWeights {
 public:
  explicit RowWeights(const LinearProblem& problem) : class_weights_{problem.class_weights} {
    std::vector<double> norms(problem.pilot.rows());
    for (Index i = 0; i < problem.pilot.rows(); ++i) norms[i] = squared_norm(problem.pilot[i]);
    const auto usual = norms.begin() + std::ssize(norms) * 9 / 10;
    std::ranges::nth_element(norms, usual);
    limit_ = 50 * *usual;
  }

  Example operator()(const Batch& batch, Index i) const {
    const auto row = batch[i];
    return {row.data, row.size, row.dense, batch.classes[i],
            class_weights_[batch.classes[i]] * batch.weight(i) *
                std::min(1.0, limit_ / squared_norm(row))};
  }

 private:
  std::span<const double> class_weights_;
  double limit_;
};

/// A shuffled part of an epoch's rows, of which this rank holds its share.
struct Window {
  Index rows = 0;                 ///< The number of rows on all ranks.
  std::vector<Example> examples;  ///< This rank's rows, grouped by owner.
  std::vector<Index> positions;   ///< The position of each example in the whole window.
  std::vector<Index> starts;      ///< The first example of each owner, and then their count.
};

/// The order of the rows in each epoch, which depends only on the seed and the data.
///
/// An epoch shuffles short runs of rows, cuts them into windows of about 64 MB, and shuffles the
/// rows of each window. So a file beyond memory is read in runs, one window at a time, and one that
/// is sorted by class is still well mixed. Of P consecutive rows, each of P owners gets one, at
/// random. An owner is a rank, or a worker that takes its own steps, wherever that runs.
class Windows {
 public:
  /// Loads the rows if they fit in `cache_bytes`, and else only finds their width. `owners` is the
  /// number of owners on this rank. Collective.
  Windows(const Context& context, const LinearProblem& problem, Index cache_bytes,
          std::uint64_t seed, Index owners)
      : context_{context},
        problem_{problem},
        weights_{problem},
        seed_{seed},
        runs_(ceil_div(all_rows(), run_rows)) {
    owners_ = global_range(context.ranks(), owners);
    all_owners_ = all_reduce<Sum>(context.ranks(), owners);
    const Index row_bytes = 8 * problem.mean_nonzeros + 64;
    count_ = std::min(std::ssize(runs_), ceil_div(all_rows() * row_bytes, window_bytes));
    const Index kept_bytes = problem.dense_width > 0 ? 4 * problem.dense_width + 64 : row_bytes;
    const bool fits = count_ == 1 || all_rows() / context.size() * kept_bytes <= cache_bytes;
    in_memory_ = !any_of(context.ranks(), !fits);
    if (in_memory_) keep_all();
    width_ = all_reduce<Maximum>(context.ranks(), find_width());
  }

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Index width() const { return width_; }
  [[nodiscard]] bool in_memory() const { return in_memory_; }
  [[nodiscard]] const RowWeights& weights() const { return weights_; }

  /// Windows must be requested in order. The result is valid until the next call. Collective.
  const Window& window(Index epoch, Index number) {
    Random random{seed_, epoch * count_ + number};
    if (number == 0) {
      std::iota(runs_.begin(), runs_.end(), 0);
      random.shuffle(std::span{runs_});
    }
    const Range part = share({0, std::ssize(runs_)}, count_, number);
    const auto runs = std::span{runs_}.subspan(part.begin, part.size());
    std::ranges::sort(runs);

    // Each row of the window, as its index among this rank's examples, or -1.
    order_.clear();
    own_.clear();
    for (const Index run : runs) {
      for (Index row = run * run_rows; row < std::min(all_rows(), (run + 1) * run_rows); ++row) {
        if (problem_.catalog.classes[row] == Catalog::dropped) continue;
        order_.push_back(!is_own(row) ? -1 : in_memory_ ? slot_of(row) : std::ssize(own_));
        if (!in_memory_ && order_.back() >= 0) own_.push_back(row);
      }
    }
    if (!in_memory_)
      load(own_, std::ssize(own_), [](Index position, Index /*row*/) { return position; });
    random.shuffle(std::span{order_});

    window_.rows = std::ssize(order_);
    window_.starts.assign(owners_.size() + 1, 0);
    const auto owner_at = [&](Index slot) {
      return owners_.size() == 1 ? 0 : (in_memory_ ? slot : slot_of(own_[slot])) % owners_.size();
    };
    for (const Index slot : order_) {
      if (slot >= 0) ++window_.starts[owner_at(slot) + 1];
    }
    std::partial_sum(window_.starts.begin(), window_.starts.end(), window_.starts.begin());
    window_.examples.resize(window_.starts.back());
    window_.positions.resize(window_.starts.back());
    auto next = window_.starts;
    for (Index position = 0; position < window_.rows; ++position) {
      if (order_[position] < 0) continue;
      const Index own = next[owner_at(order_[position])]++;
      window_.examples[own] = examples_[order_[position]];
      window_.positions[own] = position;
    }
    return window_;
  }

 private:
  static constexpr Index run_rows = 128;
  static constexpr Index window_bytes = Index{1} << 26;

  [[nodiscard]] Index all_rows() const { return std::ssize(problem_.catalog.classes); }

  [[nodiscard]] Index owner_of(Index row) const {
    return all_owners_ == 1
               ? 0
               : (row + Random{~seed_, row / all_owners_}.below(all_owners_)) % all_owners_;
  }

  [[nodiscard]] bool is_own(Index row) const {
    return context_.size() == 1 || owners_.contains(owner_of(row));
  }

  /// The index in `examples_` of one of this rank's rows, when all stay in memory.
  [[nodiscard]] Index slot_of(Index row) const {
    if (owners_.size() == 1) return all_owners_ == 1 ? row : row / all_owners_;
    return row / all_owners_ * owners_.size() + owner_of(row) - owners_.begin;
  }

  void keep_all() {
    for (Index row = 0; row < all_rows(); ++row) {
      if (is_own(row) && problem_.catalog.classes[row] != Catalog::dropped) own_.push_back(row);
    }
    load(own_, ceil_div(all_rows(), all_owners_) * owners_.size(),
         [this](Index /*position*/, Index row) { return slot_of(row); });
  }

  /// Reads the sorted `rows`, each into the example at `slot_at(position, row)`.
  template <class SlotOf>
  void load(std::span<const Index> rows, Index slots, SlotOf slot_at) {
    problem_.source.prepare(rows);
    examples_.resize(slots);
    // Large enough for huge pages, and small enough to share among the threads.
    const Index piece_rows = std::min(ceil_div(Index{1} << 20, problem_.mean_nonzeros),
                                      1 + std::ssize(rows) / (Index{4} * context_.threads()));
    pieces_.assign(ceil_div(std::ssize(rows), piece_rows), {});
    std::vector<PerThread<Batch>> scratch(context_.threads());
    parallel_for(context_.threads(), std::ssize(pieces_), [&](Index piece, int thread) {
      const Index first = piece * piece_rows;
      const auto own = rows.subspan(first, std::min(piece_rows, std::ssize(rows) - first));
      scratch[thread].clear();
      problem_.append_rows(own, scratch[thread]);
      pieces_[piece] = scratch[thread];  // A copy has no spare room.
      for (Index i = 0; i < std::ssize(own); ++i)
        examples_[slot_at(first + i, own[i])] = weights_(pieces_[piece], i);
    });
  }

  [[nodiscard]] Index find_width() const {
    const Schema& schema = problem_.catalog.schema;
    if (!schema.sparse) return problem_.preprocessor.inputs() + 1;
    std::vector<Index> widths(context_.threads(), problem_.pilot_width);
    const auto measure = [&](const Batch& batch, Index /*part*/, int thread) {
      Index width = widths[thread];
      for (Index i = 0; i < batch.rows(); ++i) width = std::max<Index>(width, batch[i].width());
      widths[thread] = width;
    };
    for (const Batch& piece : pieces_) measure(piece, 0, 0);
    if (!in_memory_) Passes{problem_, context_.threads(), 0}.run(measure);
    return std::ranges::max(widths);
  }

  const Context& context_;
  const LinearProblem& problem_;
  RowWeights weights_;
  std::uint64_t seed_;
  std::vector<Index> runs_;
  Range owners_;
  Index all_owners_ = 1;
  Index count_ = 1;
  Index width_ = 1;
  bool in_memory_ = false;
  std::vector<Batch> pieces_;
  std::vector<Example> examples_;
  std::vector<Index> own_;
  std::vector<Index> order_;
  Window window_;
};

}  // namespace lodemill::detail
