#pragma once

#include <deque>

#include "lodemill/core/detail/team.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/linear/detail/passes.hpp"
#include "lodemill/linear/sgd_options.hpp"
#include "lodemill/training/detail/shuffle.hpp"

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
    limit_ = 50 * nth_smallest(norms, norms.size() * 9 / 10);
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
  Index rows = 0;  ///< The number of rows on all ranks.
  /// This rank's rows: step by step under `bulk`, and else worker by worker.
  std::vector<Example> examples;
  std::vector<Index> starts;  ///< The first example of each step or worker, and then their count.
};

/// The order of the rows in each epoch. Rows are known here by their ordinals among the kept ones.
///
/// An epoch has W windows of about 64 MB. Each takes one of every W consecutive runs of rows, at
/// random. So a file beyond memory is read in runs, one window at a time, and one that is sorted by
/// class is still well mixed.
///
/// Under `bulk`, a rank has an even range of the rows, and a `Shuffle` makes a window's batches, so
/// they do not depend on the ranks. Otherwise each worker needs rows from everywhere: of P
/// consecutive ones, each of P workers gets one, at random, wherever that worker runs.
class Windows {
 public:
  /// Loads the rows if they fit in the cache, and else only finds their width. Collective.
  Windows(const Context& context, const LinearProblem& problem, const SgdOptions& options,
          Index batch)
      : context_{context},
        problem_{problem},
        weights_{problem},
        kept_{problem.catalog},
        seed_{options.seed},
        batch_{batch},
        bulk_{options.sync == Sync::bulk},
        held_{bulk_ ? share({0, problem.total}, context.size(), context.rank())
                    : Range{0, problem.total}} {
    workers_ = global_range(context.ranks(), bulk_ ? 1 : Team{context.threads()}.size());
    all_workers_ = all_reduce<Sum>(context.ranks(), workers_.size());
    const Index row_bytes = 8 * problem.mean_nonzeros + 64;
    count_ = std::min(ceil_div(problem.total, run_rows),
                      ceil_div(problem.total * row_bytes, window_bytes));
    const Index kept_bytes = problem.dense_width > 0 ? 4 * problem.dense_width + 64 : row_bytes;
    in_memory_ =
        !any_of(context.ranks(), count_ > 1 && problem.total / context.size() * kept_bytes >
                                                   options.cache_mb << 20U);
    if (in_memory_) keep_all(row_bytes);
    width_ = all_reduce<Maximum>(context.ranks(), find_width());
  }

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Index width() const { return width_; }
  [[nodiscard]] bool in_memory() const { return in_memory_; }
  [[nodiscard]] const RowWeights& weights() const { return weights_; }

  /// The result is valid until the next call. Collective.
  const Window& window(Index epoch, Index number) {
    const auto run_in = [&](Index group) {
      const Index run =
          group * count_ + (number + Random{seed_ + 1 + epoch, group}.below(count_)) % count_;
      return Range{std::min(run * run_rows, problem_.total),
                   std::min((run + 1) * run_rows, problem_.total)};
    };
    const Index group_rows = count_ * run_rows;
    const Index last = (problem_.total - 1) / group_rows;
    const Index first = held_.begin / group_rows;
    window_.rows = last * run_rows + run_in(last).size();
    window_.examples.clear();
    window_.starts.assign(1, 0);
    own_.clear();
    for (Index group = first; !(bulk_ && count_ == 1) && group < ceil_div(held_.end, group_rows);
         ++group)
      add_own(run_in(group));
    const auto examples = examples_of_own();
    if (bulk_)
      assign_to_steps(examples,
                      first * run_rows + std::clamp<Index>(held_.begin - run_in(first).begin, 0,
                                                           run_in(first).size()),
                      epoch * count_ + number);
    else
      assign_to_workers(examples, epoch * count_ + number);
    return window_;
  }

 private:
  static constexpr Index run_rows = 128;
  static constexpr Index window_bytes = Index{1} << 26;

  /// The index of the row that goes to worker 0, among the P rows that start at `turn` times P.
  [[nodiscard]] Index shift_at(Index turn) const {
    return Random{~seed_, turn}.below(all_workers_);
  }
  [[nodiscard]] Index own_worker_of(Index row) const {
    return (row + all_workers_ - shift_at(row / all_workers_)) % all_workers_ - workers_.begin;
  }

  /// Appends this rank's share of some rows to `own_`.
  void add_own(Range rows) {
    if (bulk_) {
      for (Index row = std::max(rows.begin, held_.begin); row < std::min(rows.end, held_.end);
           ++row)
        own_.push_back(row);
      return;
    }
    for (Index turn = rows.begin / all_workers_; turn < ceil_div(rows.end, all_workers_); ++turn) {
      const Index before = std::ssize(own_);
      for (Index worker = workers_.begin; worker < workers_.end; ++worker) {
        const Index row = turn * all_workers_ + (worker + shift_at(turn)) % all_workers_;
        if (rows.contains(row)) own_.push_back(row);
      }
      std::sort(own_.begin() + before, own_.end());
    }
  }

  /// The index in `examples_` of one of this rank's rows, when all stay in memory.
  [[nodiscard]] Index slot_of(Index row) const {
    return bulk_ ? row - held_.begin : row / all_workers_ * workers_.size() + own_worker_of(row);
  }

  /// Collective.
  std::span<const Example> examples_of_own() {
    if (bulk_ && count_ == 1) return examples_;
    listed_.resize(own_.size());
    if (in_memory_) {
      std::ranges::transform(own_, listed_.begin(),
                             [this](Index row) { return examples_[slot_of(row)]; });
    } else {
      pieces_.clear();
      load(own_, [this](Index place) -> Example& { return listed_[place]; });
    }
    return listed_;
  }

  /// The `examples` are those of the window from `first` on.
  void assign_to_steps(std::span<const Example> examples, Index first, Index stream) {
    Shuffle shuffle{window_.rows, batch_, {first, first + std::ssize(examples)}};
    shuffle.start_epoch(seed_, stream);
    window_.examples.reserve(examples.size());
    for (Index step = 0; step < shuffle.steps(); ++step) {
      for (const Index row : shuffle.own_rows(step)) window_.examples.push_back(examples[row]);
      window_.starts.push_back(std::ssize(window_.examples));
    }
  }

  void assign_to_workers(std::span<const Example> examples, Index stream) {
    std::vector<std::vector<Example>> by_worker(workers_.size());
    for (std::size_t i = 0; i < own_.size(); ++i)
      by_worker[own_worker_of(own_[i])].push_back(examples[i]);
    for (Index worker = workers_.begin; auto& own : by_worker) {
      Random{seed_, stream * all_workers_ + worker++}.shuffle(std::span{own});
      window_.examples.insert(window_.examples.end(), own.begin(), own.end());
      window_.starts.push_back(std::ssize(window_.examples));
    }
  }

  /// Rows from other ranks come in rounds of about 16 MB a rank, each from all over the data.
  void keep_all(Index row_bytes) {
    constexpr Index stretch = 1024;
    const Index rounds =
        context_.size() == 1
            ? 1
            : ceil_div(8 * row_bytes * ceil_div(problem_.total, context_.size()), window_bytes);
    examples_.resize(bulk_ ? held_.size()
                           : ceil_div(problem_.total, all_workers_) * workers_.size());
    for (Index round = 0; round < rounds; ++round) {
      own_.clear();
      for (Index first = held_.begin + round * stretch; first < held_.end;
           first += rounds * stretch)
        add_own({first, std::min(first + stretch, held_.end)});
      load(own_, [this](Index place) -> Example& { return examples_[slot_of(own_[place])]; });
    }
    own_ = std::vector<Index>{};
    problem_.source.prepare({});
  }

  /// Reads the sorted rows, each into the example `example_at(place)`. Collective.
  void load(const std::vector<Index>& ordinals, const std::function<Example&(Index)>& example_at) {
    const auto rows = kept_.at(ordinals);
    problem_.source.prepare(rows);
    // Large enough for huge pages, and small enough to share among the threads.
    const Index piece_rows = std::min(ceil_div(Index{1} << 20, problem_.mean_nonzeros),
                                      1 + std::ssize(rows) / (Index{4} * context_.threads()));
    const Index before = std::ssize(pieces_);
    pieces_.resize(before + ceil_div(std::ssize(rows), piece_rows));
    std::vector<PerThread<Batch>> scratch(context_.threads());
    parallel_for(context_.threads(), std::ssize(pieces_) - before, [&](Index number, int thread) {
      const Index first = number * piece_rows;
      scratch[thread].clear();
      problem_.append_rows(
          std::span{rows}.subspan(first, std::min(piece_rows, std::ssize(rows) - first)),
          scratch[thread]);
      const Batch& piece = pieces_[before + number] = scratch[thread];  // A copy has no spare room.
      for (Index i = 0; i < piece.rows(); ++i) example_at(first + i) = weights_(piece, i);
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
  KeptRows kept_;
  std::uint64_t seed_;
  Index batch_;
  bool bulk_;
  Range held_;     // The rows among which this rank has some.
  Range workers_;  // This rank's workers, unless `bulk_`.
  Index all_workers_ = 1;
  Index count_ = 1;
  Index width_ = 1;
  bool in_memory_ = false;
  std::deque<Batch> pieces_;
  std::vector<Example> examples_;  // If `in_memory_`, each of this rank's rows at its `slot_of`.
  std::vector<Index> own_;         // This rank's rows of a window, in order.
  std::vector<Example> listed_;    // The examples of `own_`.
  Window window_;
};

}  // namespace lodemill::detail
