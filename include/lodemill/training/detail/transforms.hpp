#pragma once

#include "lodemill/core/detail/select.hpp"
#include "lodemill/data/dataset.hpp"
#include "lodemill/data/detail/value_checks.hpp"
#include "lodemill/data/scale.hpp"

namespace lodemill::detail {

/// The transforms for the `scales` of an `option`, or none if all are linear. `columns` says which
/// are categorical. The unit of a signed log is the 5th percentile of the magnitudes in the
/// `sample` that are not 0, but at least 1e-10 of the largest.
inline std::vector<Transform> choose_transforms(const Scales& scales, std::string_view option,
                                                const Features& sample, const Schema& columns) {
  scales.check(option, sample.width());
  if (scales.all_linear()) return {};
  std::vector<std::vector<double>> magnitudes(sample.width());
  sample.for_each({0, sample.rows()}, [&](Index /*row*/, Index column, double value) {
    if (std::abs(value) > 0) magnitudes[column].push_back(std::abs(value));
  });
  std::vector<Transform> transforms(sample.width());
  for (Index i = 0; i < sample.width(); ++i) {
    if (columns.categorical(i)) continue;
    transforms[i].scale = scales.of(i);
    if (auto& own = magnitudes[i]; scales.of(i) == Scale::signed_log && !own.empty())
      transforms[i].unit =
          std::max({1e-10 * std::ranges::max(own), nth_smallest(own, own.size() / 20), 1e-200});
  }
  return transforms;
}

inline Scales scales_of(std::span<const Transform> transforms) {
  Scales scales;
  for (const Transform transform : transforms) scales.push_back(transform.scale);
  return scales;
}

/// Throws if an `option` is set to other `scales` than those of a model to start from.
inline void require_scales(const Scales& scales, std::string_view option,
                           std::span<const Transform> known, const Schema& columns) {
  bool same =
      known.empty() ? scales.all_linear() : scales.size() <= 1 || scales.size() == known.size();
  for (Index i = 0; same && !scales.empty() && i < std::ssize(known); ++i)
    same = columns.categorical(i) || scales.of(i) == known[i].scale;
  if (!same) fail("the network to `start` from keeps its scales; leave out `", option, '`');
}

/// Throws if a feature or a target is outside the domain of its scale. `data` is in the terms of
/// `schema`.
inline void require_in_domain(int rank, const Dataset& data, const Schema& schema,
                              const Scales& inputs, const Scales& targets) {
  const auto check = [&](const Features& x, Index column, const std::string& name) {
    for (Index row = 0; row < x.rows(); ++row) {
      if (const double value = column < x.width() ? x(row, column) : 0;
          !Transform{Scale::log}.takes(value))
        fail("row ", row, " of rank ", rank, ", column ", quote(name), ": ", value, no_logarithm);
    }
  };
  for (Index i = 0; i < schema.width; ++i) {
    if (inputs.of(i) == Scale::log && !schema.categorical(i)) check(data.x, i, schema.name(i));
  }
  for (Index i = 0; i < std::ssize(schema.targets); ++i) {
    if (targets.of(i) == Scale::log) check(data.targets, i, schema.targets[i]);
  }
}

/// `x` on the scales of `transforms`. Dense columns on a linear scale are not copied.
inline Features transformed(const Features& x, std::span<const Transform> transforms) {
  if (transforms.empty() || x.rows() == 0) return x;
  if (const SparseRows* const sparse = x.sparse()) {
    Buffer<double> values(sparse->columns.size());
    for (Index i = 0; i < std::ssize(values); ++i)
      values[i] = transform_of(transforms, sparse->columns[i])(sparse->values[i]);
    return {SparseRows{sparse->starts, sparse->columns, std::move(values)}, x.width()};
  }
  std::vector<Values> columns;
  for (Index column = 0; column < x.width(); ++column) {
    const Transform transform = transform_of(transforms, column);
    Values& own = columns.emplace_back(x.column(column));
    if (transform.scale == Scale::linear) continue;
    Buffer<double> values(x.rows());
    own.for_each({0, x.rows()}, [&](Index row, double value) { values[row] = transform(value); });
    own = std::move(values);
  }
  return Features{std::move(columns)};
}

}  // namespace lodemill::detail
