#pragma once

#include "lodemill/cluster/detail/metric.hpp"
#include "lodemill/cluster/detail/nearest.hpp"
#include "lodemill/cluster/options.hpp"
#include "lodemill/data/preprocessor.hpp"
#include "lodemill/training/detail/column_summary.hpp"
#include "lodemill/training/detail/run.hpp"
#include "lodemill/training/detail/unify.hpp"
#include "lodemill/training/detail/usable_rows.hpp"

namespace lodemill::detail {

/// A warning if one column's standard deviation is over 30 times another's, or "".
inline std::string scale_warning(std::span<const ColumnSummary> summaries, const Schema& schema) {
  const auto widest = std::ranges::max_element(
      summaries, {}, [](const ColumnSummary& e) { return e.mostly_constant() ? 0 : e.deviation; });
  const auto narrowest = std::ranges::min_element(summaries, {}, [](const ColumnSummary& e) {
    return e.mostly_constant() ? HUGE_VAL : e.deviation;
  });
  if (widest->mostly_constant() || widest->deviation <= 30 * narrowest->deviation) return "";
  return concat("column ", quote(schema.name(widest - summaries.begin())), " spreads ",
                std::round(widest->deviation / narrowest->deviation), " times as widely as ",
                quote(schema.name(narrowest - summaries.begin())),
                ", so distances hardly see the latter; set `standardize` to even them");
}

/// This rank's rows of a file. A missing value is an error by default. Collective.
inline Dataset read_points(const Context& context, File file, const TrainingInput& input) {
  file.options.missing = file.options.missing.value_or(Missing::error);
  return read_unlabelled(context, file, input);
}

/// The rows within a periodic box. Only a column with a value outside it is copied.
inline Features wrapped(const Features& x, const Periods& periods) {
  std::vector<Values> columns;
  for (Index i = 0; i < x.width(); ++i) {
    bool inside = true;
    x.column(i).for_each({0, x.rows()}, [&](Index /*row*/, double value) {
      inside = inside && periods.wrap(i, value) == value;
    });
    std::vector<double> values(inside ? 0 : x.rows());
    for (Index row = 0; row < std::ssize(values); ++row) values[row] = periods.wrap(i, x(row, i));
    columns.push_back(inside ? x.column(i) : Values{std::move(values)});
  }
  return Features{std::move(columns)};
}

/// This rank's rows as finite numbers, with the incomplete ones dropped or filled in.
class ClusterRows {
 public:
  /// With `by_value`, no statistic depends on the order of the rows. Collective.
  ClusterRows(const Context& context, Dataset data, bool by_value, Index max_columns)
      : by_value_{by_value} {
    data.check();
    // Labels only score a clustering. The model keeps their column's name, to skip it.
    data.y.clear();
    if (has_weights(context.ranks(), data)) weights = std::exchange(data.weights, {});
    data.schema.classes = {};
    data = with_numbers_only(unify(context.ranks(), std::move(data)), "clustering");
    schema = data.schema;
    schema.missing = schema.missing.value_or(Missing::error);
    if (schema.width == 0 || schema.width > max_columns)
      fail("there are ", schema.width, " columns, but a clustering takes from 1 to ", max_columns,
           "; choose some with the `columns` option");
    x = data.x;
    data.targets = {};
    const RowFilter complete = usable_rows(context, data, schema);
    if (schema.missing != Missing::error) {
      for (const ColumnSummary& column : summary(context, true).columns)
        means.push_back(column.sample_mean);
    }
    if (schema.missing != Missing::error || x.sparse() != nullptr) {
      std::vector<char> kept(x.rows());
      std::vector<Index> numbers;
      for (Index row = 0; row < x.rows(); ++row) {
        kept[row] = char{complete.keeps(row)};
        if (kept[row] != 0) numbers.push_back(row);
      }
      std::vector<double> kept_weights;
      for (Index i = 0; i < std::ssize(numbers) && weights.size() > 0; ++i)
        kept_weights.push_back(weights[numbers[i]]);
      weights = std::move(kept_weights);
      filter = RowFilter{std::move(kept)};
      x = x.single() && schema.missing != Missing::mean ? copy<float>(numbers)
                                                        : copy<double>(numbers);
    }
    first_row = global_range(context.ranks(), x.rows()).begin;
    rows = all_reduce<Sum>(context.ranks(), x.rows());
    dropped = all_reduce<Sum>(context.ranks(), data.rows()) - rows;
    if (rows == 0) fail("no rows are left to train on");
    if (rows > Neighbour::reserved)
      fail("a clustering takes at most ", Neighbour::reserved, " rows");
    weights.for_each({0, weights.size()}, [&](Index row, double weight) {
      if (!(weight >= 0 && weight <= max_value))
        fail("row ", row, " of rank ", context.rank(), " has the weight ", weight,
             "; it must be from 0 to 1e100");
    });
  }

  /// Collective.
  [[nodiscard]] DataSummary summary(const Context& context, bool with_outliers) const {
    return {context, x, schema.width,
            (by_value_ ? sample_by_value : sample_by_number)(context, x, schema.width),
            with_outliers};
  }

  Features x;
  Values weights;
  Schema schema;
  std::vector<double> means;
  Index first_row = 0;  ///< The number of rows on the lower ranks.
  Index rows = 0;       ///< The number of rows on all ranks.
  Index dropped = 0;
  RowFilter filter;  ///< Which of the given rows are in `x`.

 private:
  bool by_value_;

  /// A dense copy of some rows of `x`, with missing values imputed.
  template <class T>
  [[nodiscard]] Features copy(std::span<const Index> numbers) const {
    const Index count = std::ssize(numbers);
    const auto values = std::make_shared<Buffer<T>>((count + 1) * schema.width);
    Preprocessor{schema, {}, means}.write(
        x, count, [&](Index i) { return numbers[i]; }, {0, schema.width}, values->data());
    std::vector<Values> columns;
    for (Index i = 0; i < schema.width; ++i)
      columns.emplace_back(values->data() + i, count, schema.width, values);
    return Features{std::move(columns)};
  }
};

}  // namespace lodemill::detail
