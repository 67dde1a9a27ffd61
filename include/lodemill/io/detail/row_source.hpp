#pragma once

#include <bit>

#include "lodemill/core/threads.hpp"
#include "lodemill/data/detail/one_hot.hpp"
#include "lodemill/data/row_view.hpp"
#include "lodemill/io/detail/catalog.hpp"
#include "lodemill/parallel/context.hpp"

namespace lodemill::detail {

/// Receives a row and its pairs, sorted by feature. Zeros may be left out.
using PairVisitor = std::function<void(RowTag, std::span<const Pair>)>;

/// A row's stored values, which are written to `pairs`.
inline std::span<const Pair> pairs_of(const Features& x, Index row, std::vector<Pair>& pairs) {
  const SparseRows* const sparse = x.sparse();
  pairs.resize(sparse != nullptr ? sparse->starts[row + 1] - sparse->starts[row] : x.width());
  FeatureRow{x, row}.for_each([next = pairs.data()](Index feature, double value) mutable {
    *next++ = {static_cast<std::int32_t>(feature), value};
  });
  return pairs;
}

/// Labelled rows that any rank can fetch by number, from a file or from distributed memory. A row
/// is read and sent by its home, the rank that the catalog assigns it to. It is an interface, not a
/// concept, so that a method is compiled once for both.
class RowSource {
 public:
  explicit RowSource(const Context& context)
      : ranks_{context.ranks()}, threads_{context.threads()} {}
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  [[nodiscard]] const Catalog& catalog() const { return catalog_; }

  /// Makes every rank a home of all rows, if they are in a file, before any is prepared.
  /// Collective.
  virtual void replicate() {}
  [[nodiscard]] bool replicated() const { return replicated_; }

  /// Fetches the rows that this rank needs until the next call. On several ranks, they must be
  /// sorted and unique. Collective.
  void prepare(std::span<const Index> numbers) {
    if (ranks_.size() == 1) return note_read(numbers);
    fetched_ = {};
    std::vector<std::span<const Index>> requests(ranks_.size());
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      const Range held = catalog_.rows.of(rank);
      requests[rank] = {std::ranges::lower_bound(numbers, held.begin),
                        std::ranges::lower_bound(numbers, held.end)};
    }
    note_read(std::exchange(requests[ranks_.rank()], {}));
    RaggedArray<Index> asked;
    all_to_all(ranks_, requests, asked);
    note_read(asked.all());
    std::vector<Buffer<Pair>> pairs(ranks_.size());
    std::vector<Buffer<Head>> heads(ranks_.size());
    serve(asked, heads, pairs);
    all_to_all(ranks_, pairs, fetched_.pairs);
    all_to_all(ranks_, heads, fetched_.heads);
    Index end = 0;
    for (Head& head : fetched_.heads.all()) head.end = end += head.end;
  }

  /// Visits prepared rows, given by increasing number. Thread-safe.
  void rows_at(std::span<const Index> numbers, const PairVisitor& visit) const {
    const auto own = std::ranges::lower_bound(numbers, catalog_.rows.own().begin);
    const auto after = std::ranges::lower_bound(numbers, catalog_.rows.own().end);
    fetched_at({numbers.begin(), own}, visit);
    if (own != after) own_rows_at({own, after}, visit);
    fetched_at({after, numbers.end()}, visit);
  }

  /// The number of rows that have been parsed, and so validated. Collective.
  [[nodiscard]] Index rows_read() const {
    if (all_read_) return catalog_.rows.total();
    Index rows = 0;
    for (const std::uint32_t word : read_) rows += std::popcount(word);
    return replicated_ ? rows : all_reduce<Sum>(ranks_, rows);
  }

  /// The number of parts that this rank reads in a pass over all rows.
  [[nodiscard]] virtual Index parts() const = 0;

  /// Visits the rows of one part, except dropped ones. Thread-safe.
  virtual void read_part(Index part, const PairVisitor& visit) const = 0;

 protected:
  /// Visits some of the rows whose home this rank is, given by increasing number. Thread-safe.
  virtual void own_rows_at(std::span<const Index> numbers, const PairVisitor& visit) const = 0;

  Communicator ranks_;
  Catalog catalog_;
  bool all_read_ = true;  ///< Whether every row was parsed for the catalog.
  bool replicated_ = false;

 private:
  struct Head {
    RowTag tag;
    Index end;  // The end of the row's pairs in `Fetched::pairs`; in a message, their count.
  };
  struct Fetched {
    RaggedArray<Head> heads;
    RaggedArray<Pair> pairs;
  };

  void note_read(std::span<const Index> rows) {
    if (all_read_) return;
    const Range own = catalog_.rows.own();
    read_.resize(ceil_div(own.size(), 32));
    for (const Index row : rows) read_[(row - own.begin) / 32] |= 1U << ((row - own.begin) % 32);
  }

  /// Reads the rows that each rank has `asked` for.
  void serve(const RaggedArray<Index>& asked, std::span<Buffer<Head>> heads,
             std::span<Buffer<Pair>> pairs) const {
    const Index stripes = ceil_div(threads_, ranks_.size() - 1);
    std::vector<Buffer<Pair>> parts(ranks_.size() * stripes);
    for (int rank = 0; rank < ranks_.size(); ++rank) heads[rank].resize(asked[rank].size());
    parallel_for(threads_, std::ssize(parts), [&](Index part, int /*thread*/) {
      const auto rank = static_cast<int>(part / stripes);
      const Range some = share({0, std::ssize(asked[rank])}, stripes, part % stripes);
      if (some.empty()) return;
      Buffer<Pair> own;
      Index next = some.begin;
      own_rows_at(asked[rank].subspan(some.begin, some.size()),
                  [&](RowTag tag, std::span<const Pair> row) {
                    if (next == some.begin + 16) own.reserve(own.size() * some.size() / 14);
                    heads[rank][next++] = {tag, std::ssize(row)};
                    own.insert(own.end(), row.begin(), row.end());
                  });
      parts[part] = std::move(own);
    });
    for (Index part = 0; part < std::ssize(parts); ++part) {
      Buffer<Pair>& all = pairs[part / stripes];
      if (all.empty()) all.swap(parts[part]);
      all.insert(all.end(), parts[part].begin(), parts[part].end());
    }
  }

  void fetched_at(std::span<const Index> numbers, const PairVisitor& visit) const {
    const auto heads = fetched_.heads.all();
    auto next = heads.begin();
    for (const Index number : numbers) {
      if (next->tag.number != number)
        next = std::ranges::lower_bound(next, heads.end(), number, {},
                                        [](const Head& head) { return head.tag.number; });
      const Index start = next == heads.begin() ? 0 : next[-1].end;
      visit(next->tag, fetched_.pairs.all().subspan(start, next->end - start));
      ++next;
    }
  }

  int threads_;
  Fetched fetched_;
  // Unless `all_read_`, a bit for each own row that was prepared.
  std::vector<std::uint32_t> read_;
};

}  // namespace lodemill::detail
