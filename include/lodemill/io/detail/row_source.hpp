#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/data/detail/one_hot.hpp"
#include "lodemill/data/row_view.hpp"
#include "lodemill/data/schema.hpp"

namespace lodemill::detail {

/// The schema and every row's class, without the features. Replicated on all ranks.
struct Catalog {
  static constexpr std::uint16_t dropped = 0xffff;

  Schema schema;
  std::vector<std::string> notes;
  Buffer<std::uint16_t> classes;  ///< Each row's class index, or `dropped`.
  std::vector<std::string> warnings = {};
  std::string label_error = {};  ///< See `Dataset::label_error`.
  Buffer<float> weights = {};    ///< Each row's weight, or none if all are 1.
};

/// Receives a row's index and its pairs, sorted by feature. Zeros may be left out.
using PairVisitor = std::function<void(Index, std::span<const Pair>)>;

/// A row's stored values, which are written to `pairs`.
inline std::span<const Pair> pairs_of(const Features& x, Index row, std::vector<Pair>& pairs) {
  const SparseRows* const sparse = x.sparse();
  pairs.resize(sparse != nullptr ? sparse->starts[row + 1] - sparse->starts[row] : x.width());
  FeatureRow{x, row}.for_each([next = pairs.data()](Index feature, double value) mutable {
    *next++ = {static_cast<std::int32_t>(feature), value};
  });
  return pairs;
}

/// Labelled rows that any rank can fetch by index, from a file or from distributed memory. It is an
/// interface, not a concept, so that a method is compiled once for both.
class RowSource {
 public:
  RowSource() = default;
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  [[nodiscard]] virtual const Catalog& catalog() const = 0;

  /// Whether every row has already been parsed and validated, even if it is never sampled.
  [[nodiscard]] virtual bool all_read() const = 0;

  /// Whether this rank can read any row without `prepare`.
  [[nodiscard]] virtual bool shared() const = 0;

  /// Fetches the rows that this rank needs until the next call: sorted and unique. Collective.
  virtual void prepare(std::span<const Index> numbers) = 0;

  /// Visits prepared rows, given by increasing index. Thread-safe.
  virtual void rows_at(std::span<const Index> numbers, const PairVisitor& visit) const = 0;

  /// The number of parts that this rank reads in a pass over all rows.
  [[nodiscard]] virtual Index parts() const = 0;

  /// Visits the rows of one part, except dropped ones. Thread-safe.
  virtual void read_part(Index part, const PairVisitor& visit) const = 0;
};

}  // namespace lodemill::detail
