#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "lodemill/core/buffer.hpp"
#include "lodemill/data/detail/one_hot.hpp"
#include "lodemill/data/schema.hpp"
#include "lodemill/training/detail/class_column.hpp"

namespace lodemill::detail {

/// What every rank knows of all rows, without their values.
struct Catalog {
  static constexpr std::uint16_t dropped = 0xffff;

  Schema schema;
  std::vector<std::string> notes;
  Buffer<std::uint16_t> classes;  ///< Of each row, as a place in the schema's; or `dropped`.
  std::vector<std::string> warnings = {};
  std::string label_objection = {};  ///< As in a `Dataset`.

  /// The rows of each class. Throws unless a classifier can learn from them.
  [[nodiscard]] std::vector<Index> class_counts() const {
    std::vector<Index> counts(schema.classes.size());
    for (const std::uint16_t index : classes) {
      if (index != dropped) ++counts[index];
    }
    require_learnable(schema, counts, label_objection);
    return counts;
  }
};

/// Sees a row's number, and its one-hot inputs by rising column. A missing number is NaN.
using PairVisitor = std::function<void(Index, std::span<const Pair>)>;

/// Labelled rows that any rank can draw by number, in a file or in the memory of the ranks. It is
/// an interface, not a concept, so that a method is compiled once for both.
class RowSource {
 public:
  RowSource() = default;
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  [[nodiscard]] virtual const Catalog& catalog() const = 0;

  /// Whether the values of every row have been read, though it may never be drawn.
  [[nodiscard]] virtual bool all_read() const = 0;

  /// Whether this rank can show any row without `prepare`.
  [[nodiscard]] virtual bool shared() const = 0;

  /// Says which rows this rank will ask for until the next call: rising, none twice. Collective.
  virtual void prepare(std::span<const Index> numbers) = 0;

  /// Shows prepared rows, whose numbers rise. Thread-safe.
  virtual void rows_at(std::span<const Index> numbers, const PairVisitor& visit) const = 0;

  /// For a pass over all rows: how many parts of them are this rank's.
  [[nodiscard]] virtual Index parts() const = 0;

  /// Shows the rows of one part, but for the dropped. Thread-safe.
  virtual void read_part(Index part, const PairVisitor& visit) const = 0;
};

}  // namespace lodemill::detail
