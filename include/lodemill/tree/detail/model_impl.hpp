#pragma once

#include "lodemill/core/detail/workspace.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/data/detail/value_checks.hpp"
#include "lodemill/tree/detail/codec.hpp"

namespace lodemill {

namespace detail {

inline std::uint32_t child_by_category(const TreeModel& model, Index node, double value) {
  return model.nodes()[node].first_child + model.branch_of(model.nodes()[node], value);
}

/// Calls `use(rows, leaves)` for blocks of `x`, on any of the `threads`.
template <class Use>
void for_each_leaf(const TreeModel& model, const Features& x, int threads, Use use) {
  require_width(x, model.schema());
  const auto each = [&](Range some) {
    const MaskedTraps masked;
    constexpr Index block = 128;
    std::array<std::uint32_t, block> leaves;
    for (Index first = some.begin; first < some.end; first += block) {
      const Range rows{first, std::min(first + block, some.end)};
      x.with_values([&](auto value_at) {
        find_leaves<block>(
            model.parts().packed.data(), std::span{leaves}.first(rows.size()),
            [=](Index i, Index attribute) { return value_at(first + i, attribute); },
            [&](Index node, double value) { return child_by_category(model, node, value); });
      });
      use(rows, leaves.data());
    }
  };
  parallel_ranges(threads, x.rows(), 4096, std::cref(each));
}

inline std::uint32_t leaf_of(const TreeModel& model, RowView row) {
  require_trained(model);
  require_width(row.size(), model.schema());
  const PackedNode* const packed = model.parts().packed.data();
  std::uint32_t node = 0;
  while (packed[node].first_child != 0) {
    const double value = row[packed[node].attribute()];
    node = packed[node].test < PackedNode::categorical ? packed[node].child_of(value)
                                                       : child_by_category(model, node, value);
  }
  return node;
}

/// Writes the outputs of some `rows`, which have reached these `leaves`.
inline void write_outputs(const TreeModel& model, Range rows, const std::uint32_t* leaves,
                          const ResultView& results) {
  const TreeParts& parts = model.parts();
  const Index outputs = model.schema().outputs();
  if (const auto& table = parts.values.empty() ? parts.probabilities : parts.values; !table.empty())
    return results.write(
        rows, [&](Index i, Index column) { return table[leaves[i] * outputs + column]; });
  RowWorkspace space;
  const std::span shares(space.take<double>(outputs), outputs);
  results.write(rows, [&](Index i, Index column) {
    if (column > 0) return shares[column];
    std::ranges::fill(shares, 0);
    parts.add_probabilities(model.nodes()[leaves[i]], shares);
    return shares[0];
  });
}

}  // namespace detail

LODEMILL_API void TreeModel::predict(const Features& x, ResultView labels, int threads) const {
  detail::require_trained(*this);
  detail::require_classes(schema());
  labels.require_shape(x.rows(), 1);
  detail::for_each_leaf(*this, x, threads, [&](Range rows, const std::uint32_t* leaves) {
    labels.write(rows, [&](Index i, Index /*column*/) {
      return schema().classes.labels[parts_.packed[leaves[i]].test];
    });
  });
}

LODEMILL_API Label TreeModel::predict_one(RowView row) const {
  const detail::MaskedTraps masked;
  detail::require_classes(schema());
  const std::uint32_t leaf = detail::leaf_of(*this, row);
  return schema().classes.labels[parts_.packed[leaf].test];
}

LODEMILL_API void TreeModel::outputs(const Features& x, ResultView results, int threads) const {
  detail::require_trained(*this);
  results.require_shape(x.rows(), schema().outputs());
  detail::for_each_leaf(*this, x, threads, [&](Range rows, const std::uint32_t* leaves) {
    detail::write_outputs(*this, rows, leaves, results);
  });
}

LODEMILL_API void TreeModel::outputs_one(RowView row, ResultView results) const {
  const detail::MaskedTraps masked;
  const std::uint32_t leaf = detail::leaf_of(*this, row);
  results.require_shape(1, schema().outputs());
  detail::write_outputs(*this, {0, 1}, &leaf, results);
}

LODEMILL_API void TreeModel::probabilities(const Features& x, ResultView results,
                                           int threads) const {
  detail::require_classes(schema());
  outputs(x, results, threads);
}

LODEMILL_API std::int32_t TreeModel::branch_of(const TreeNode& node, double value) const {
  if (std::isnan(value)) return node.missing_branch;
  if (node.routes.empty()) return std::int32_t{std::min(value, any_value) > node.threshold};
  const auto known = routes(node);
  const auto route =
      std::ranges::lower_bound(known, value, {}, [](Route r) -> double { return r.category; });
  return route != known.end() && route->category == value ? route->branch : node.missing_branch;
}

}  // namespace lodemill
