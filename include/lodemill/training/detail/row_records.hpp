#pragma once

#include "lodemill/core/random.hpp"
#include "lodemill/data/dataset.hpp"
#include "lodemill/data/detail/row_filter.hpp"
#include "lodemill/data/row_view.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill::detail {

/// Writes whole rows as runs of doubles, to be kept or sent. A record has the bits of the label,
/// the weight, the targets, and then all features; or, for a sparse schema, a count and that many
/// pairs of a feature and its value.
struct RowRecords {
  const Schema& schema;

  /// Appends a row, whose weight is multiplied by `factor`.
  void append(const Dataset& data, Index row, std::vector<double>& records,
              double factor = 1) const {
    records.push_back(std::bit_cast<double>(data.y.empty() ? no_label : data.y[row]));
    records.push_back(factor * (data.weights.size() > 0 ? data.weights[row] : 1));
    for (Index i = 0; i < std::ssize(schema.targets); ++i) records.push_back(data.targets(row, i));
    const std::size_t first = records.size();
    records.resize(first + (schema.sparse ? 1 : schema.width));
    if (!schema.sparse) {
      return FeatureRow{data.x, row}.for_each(
          [values = records.data() + first, width = schema.width](Index feature, double value) {
            if (feature < width) values[feature] = value;
          });
    }
    FeatureRow{data.x, row}.for_each([&](Index feature, double value) {
      if (feature >= schema.width || value == 0) return;
      records.insert(records.end(), {static_cast<double>(feature), value});
      ++records[first];
    });
  }

  /// The first record of `records`.
  [[nodiscard]] std::span<const double> first(std::span<const double> records) const {
    const Index size =
        head() + (!schema.sparse                 ? schema.width
                  : head() < std::ssize(records) ? 1 + 2 * static_cast<Index>(records[head()])
                                                 : 1);
    if (size < head() || size > std::ssize(records)) fail("a row was cut short");
    return records.first(size);
  }

  /// The rows of `records`. They have weights only if they are `weighted`.
  [[nodiscard]] Dataset unpack(Buffer<double> records, bool weighted) const {
    Dataset data;
    data.schema = schema;
    Index stride = head() + schema.width;
    if (schema.sparse) std::tie(data.x, stride) = std::pair{take_sparse_rows(records), head()};
    const Index rows = std::ssize(records) / stride;
    const Values all{std::move(records)};
    const auto matrix = [&](Index first, Index width) {
      return Features{all, first, rows, width, stride, 1};
    };
    if (!schema.sparse) data.x = matrix(head(), schema.width);
    if (!schema.targets.empty()) data.targets = matrix(2, std::ssize(schema.targets));
    if (weighted && rows > 0) data.weights = matrix(1, 1).column(0);
    for (Index row = 0; schema.classes.size() > 0 && row < rows; ++row)
      data.y.push_back(std::bit_cast<Label>(all[row * stride]));
    return data;
  }

 private:
  [[nodiscard]] Index head() const { return 2 + std::ssize(schema.targets); }

  /// Returns the sparse features of `records`, and leaves only their labels, weights and targets.
  [[nodiscard]] Features take_sparse_rows(Buffer<double>& records) const {
    SparseRows rows;
    Buffer<double> values;
    Buffer<double> heads;
    for (std::span<const double> rest{records}; !rest.empty();) {
      const auto record = first(rest);
      heads.insert(heads.end(), record.begin(), record.begin() + head());
      for (Index i = head() + 1; i < std::ssize(record); i += 2) {
        rows.columns.push_back(static_cast<std::int32_t>(record[i]));
        values.push_back(record[i + 1]);
      }
      rows.starts.push_back(std::ssize(values));
      rest = rest.subspan(record.size());
    }
    rows.values = std::move(values);
    records = std::move(heads);
    return {std::move(rows), schema.width};
  }
};

/// The number of values that `x` stores.
inline Index stored_values(const Features& x) {
  return x.sparse() != nullptr ? x.sparse()->starts.back() : x.rows() * x.width();
}

/// The size of a sample of up to `most` rows, which is less for wide ones.
inline Index sample_rows_for(Index most, Index values_per_row) {
  return std::clamp<Index>((1 << 20) / (1 + values_per_row), std::min<Index>(most, 256), most);
}

/// About `most` of all ranks' `usable` rows, on every rank. They are chosen by their numbers, and
/// so are the same on any layout. `data` is in the terms of `schema`. Collective.
inline Dataset sample_rows(const Communicator& ranks, const Dataset& data, const Schema& schema,
                           const std::function<bool(Index)>& usable, Index most) {
  std::vector<Index> rows;
  for (Index row = 0; row < data.rows(); ++row) {
    if (usable(row)) rows.push_back(row);
  }
  std::array totals{std::ssize(rows), data.rows(), stored_values(data.x)};
  all_reduce<Sum>(ranks, totals);
  const Index size = sample_rows_for(
      most, schema.sparse ? totals[2] / std::max<Index>(1, totals[1]) : schema.width);
  Index number = global_range(ranks, std::ssize(rows)).begin;
  std::vector<double> own;
  for (const Index row : rows) {
    if (Random{~sampling_seed, number++}.below(totals[0]) < size)
      RowRecords{schema}.append(data, row, own);
  }
  return RowRecords{schema}.unpack(all_gather(ranks, own).take(), false);
}

}  // namespace lodemill::detail
