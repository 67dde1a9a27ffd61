#pragma once

#include "lodemill/core/threads.hpp"
#include "lodemill/data/detail/one_hot.hpp"
#include "lodemill/data/detail/row_filter.hpp"
#include "lodemill/kernels/detail/simd.hpp"
#include "lodemill/parallel/context.hpp"

namespace lodemill::detail {

/// Whether some rows have only numbers within the limit. Without a branch, it is several times as
/// fast as finding one that is not.
inline bool all_usable(const Features& x, Range rows) {
  return vectorized([&] {
    Index others = 0;
    x.for_each(rows, [&](Index /*row*/, Index /*feature*/, double value) {
      others += Index{!is_usable(value, 0)};
    });
    return others == 0;
  });
}

/// Checks every feature and target of this rank's rows, and returns which rows take part in
/// training.
///
/// What becomes of a missing value is up to `schema.missing`. Where that is not set, the method can
/// use it. With `continue_model`, a missing category is no error: it may be one that the model
/// has not seen.
inline RowFilter usable_rows(const Context& context, const Dataset& data, const Schema& schema,
                             bool continue_model = false) {
  std::vector<char> kept(drops_unlabelled(schema.missing) ? data.rows() : 0, 1);
  const OneHot one_hot{schema};
  parallel_ranges(context.threads(), data.rows(), 1024, [&](Range rows) {
    const bool plain = one_hot.is_identity() && all_usable(data.x, rows);
    data.x.for_each(plain ? Range{} : rows, [&](Index row, Index feature, double value) {
      const Index categories = one_hot.categories(feature);
      if (is_usable(value, categories) || feature >= schema.width) return;
      if (!std::isnan(value) ||
          (schema.missing == Missing::error && !(continue_model && categories > 0)))
        refuse_value(context.rank(), row, schema, feature, value);
      if (schema.missing == Missing::drop) kept[row] = 0;
    });
    if (schema.targets.empty()) return;
    data.targets.for_each(rows, [&](Index row, Index target, double value) {
      if (is_usable(value, 0)) return;
      if (!std::isnan(value) || kept.empty())
        fail("row ", row, " of rank ", context.rank(), ", target ", quote(schema.targets[target]),
             ": ", why_unusable(value, false));
      kept[row] = 0;
    });
  });
  return std::ranges::count(kept, 0) > 0 ? RowFilter{std::move(kept)} : RowFilter{};
}

inline void note_dropped_rows(Index count, Report& report) {
  if (count > 0) report.notes.push_back(concat(count, " row(s) with missing values were left out"));
}

}  // namespace lodemill::detail
