#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lodemill/core/report.hpp"
#include "lodemill/data/class_weights.hpp"
#include "lodemill/io/detail/row_source.hpp"
#include "lodemill/linear/detail/batch.hpp"
#include "lodemill/linear/detail/draws.hpp"
#include "lodemill/linear/detail/scaling.hpp"
#include "lodemill/parallel/context.hpp"

namespace lodemill::detail {

/// What both linear methods start from: the rows, what each class weighs, and a pilot sample. Every
/// rank draws the same pilot, and takes the scaling and other estimates from it alone. So they do
/// not depend on where the rows lie, and no pass over all rows is needed.
class LinearProblem {
 public:
  /// Collective.
  LinearProblem(RowSource& rows, const ClassWeights& weights, ScaleLimits limits,
                std::uint64_t seed)
      : source{rows},
        catalog{rows.catalog()},
        counts{catalog.class_counts()},
        total{std::reduce(counts.begin(), counts.end())},
        planes{LinearModel::planes_for(std::ssize(counts))},
        class_weights{weights.of(catalog.schema.classes, counts)} {
    const Draws draws{catalog, counts, pilot_size, seed};
    pilot_rows = draws(-1);
    pilot_shares = draws.compensation();
    source.prepare(pilot_rows);
    Buffer<Pair> pairs;
    std::vector<Index> starts = {0};
    source.rows_at(pilot_rows, [&](Index /*row*/, std::span<const Pair> row) {
      if (pairs.empty())
        pairs.reserve(std::min<std::size_t>(2 * row.size() * pilot_rows.size(), 1 << 20));
      pairs.insert(pairs.end(), row.begin(), row.end());
      starts.push_back(std::ssize(pairs));
    });
    const auto row_of = [&](Index i) {
      return std::span<const Pair>{pairs.data() + starts[i], pairs.data() + starts[i + 1]};
    };
    find_scaling(row_of, limits);
    pilot.terms.reserve(pairs.size() + pilot_rows.size());
    for (Index i = 0; i < std::ssize(pilot_rows); ++i)
      scaling.append(row_of(i), catalog.classes[pilot_rows[i]], pilot);
    for (const Term term : pilot.terms) pilot_width = std::max<Index>(pilot_width, term.column + 1);
  }

  /// A visitor that adds rows to `batch`.
  [[nodiscard]] PairVisitor appender(Batch& batch) const {
    return [this, &batch](Index row, std::span<const Pair> pairs) {
      scaling.append(pairs, catalog.classes[row], batch);
    };
  }

  [[nodiscard]] Index terms_a_row() const {
    return ceil_div(std::ssize(pilot.terms), pilot.rows());
  }

  /// An estimate of the mean of `loss(margin)` over all rows, by their class weights.
  template <class LossOf>
  [[nodiscard]] double pilot_loss(std::span<const double> weights, Index plane, LossOf loss) const {
    double sum = 0;
    for (Index i = 0; i < pilot.rows(); ++i) {
      const Index index = pilot.classes[i];
      sum += pilot_shares[index] * class_weights[index] *
             loss(side_of(index, plane, planes) * dot(pilot.row(i), weights.data()));
    }
    return sum / static_cast<double>(pilot.rows());
  }

  /// A warning if one class is predicted for all pilot rows, or nothing.
  [[nodiscard]] std::vector<std::string> one_class_warning(
      std::span<const std::vector<double>> weights) const {
    if (planes > 1) return {};
    Index positives = 0;
    for (Index i = 0; i < pilot.rows(); ++i)
      positives += Index{dot(pilot.row(i), weights[0].data()) > 0};
    if (positives > 0 && positives < pilot.rows()) return {};
    return {concat("the model predicts ",
                   quote(catalog.schema.classes.names[positives > 0 ? 1 : 0]),
                   " for every row of a sample; if the other class matters, set `class_weights`")};
  }

  /// The model with these weights of the columns, for each plane. A model of sparse rows ends with
  /// its last weight that is not zero, since rows that were never drawn may be wider.
  [[nodiscard]] LinearModel model(Loss loss, std::span<const std::vector<double>> weights) const {
    Schema schema = catalog.schema;
    std::vector<Hyperplane> found;
    Index inputs = 0;
    for (const auto& plane : weights) {
      auto& own = found.emplace_back(scaling.unscale(plane)).weights;
      while (!own.empty() && own.back() == 0) own.pop_back();
      inputs = std::max(inputs, std::ssize(own));
    }
    if (schema.sparse && schema.columns.empty()) schema.width = inputs;
    inputs = OneHot{schema}.inputs();
    for (auto& plane : found) plane.weights.resize(inputs);
    auto means = schema.missing == Missing::error ? std::vector<double>{} : scaling.means(inputs);
    return {std::move(schema), loss, std::move(found), std::move(means)};
  }

  [[nodiscard]] Report report(const Context& context) const {
    Report result{.rows = total,
                  .ranks = context.size(),
                  .threads = context.threads(),
                  .notes = catalog.notes,
                  .warnings = catalog.warnings};
    std::ranges::copy(class_warnings(catalog.schema, counts), std::back_inserter(result.warnings));
    if (const Index dropped = std::ssize(catalog.classes) - total; dropped > 0) {
      result.notes.push_back(concat(dropped, " row(s) with missing values were left out"));
    }
    if (scaling.rescaled() > 0)
      result.notes.push_back(
          concat(scaling.rescaled(), " badly scaled feature(s) were standardised"));
    return result;
  }

  static constexpr Index pilot_size = 5000;

  RowSource& source;
  const Catalog& catalog;
  std::vector<Index> counts;  ///< The rows of each class.
  Index total;
  Index planes;
  std::vector<double> class_weights;
  Scaling scaling;
  std::vector<Index> pilot_rows;
  std::vector<double> pilot_shares;  ///< What a pilot row of each class counts for.
  Batch pilot;
  Index pilot_width = 1;
  double pilot_rare_share = 0;  ///< Of its rows that have an input which under four of them have.
  Index pilot_columns = 0;      ///< How many different inputs it has.

 private:
  template <class RowOf>
  void find_scaling(RowOf row_of, ScaleLimits limits) {
    struct Seen {
      std::vector<double> values;
      double sum = 0;
      Index missing = 0;
      double missing_share = 0;
    };
    ColumnMap map;
    std::vector<Seen> seen;
    const Index rows = std::ssize(pilot_rows);
    for (Index i = 0; i < rows; ++i) {
      const double share = pilot_shares[catalog.classes[pilot_rows[i]]];
      for (const auto [input, value] : row_of(i)) {
        if (value == 0) continue;
        const auto place = map(input);
        Seen& column = place < std::ssize(seen) ? seen[place] : seen.emplace_back();
        if (std::isnan(value)) {
          ++column.missing;
          column.missing_share += share;
        } else {
          column.values.push_back(value);
          column.sum += share * value;
        }
      }
    }
    auto inputs = map.columns();
    pilot_columns = std::ssize(inputs);
    std::ranges::sort(inputs);
    const auto is_rare = [&](Pair pair) {
      return pair.value != 0 && seen[map(pair.column)].values.size() < 4;
    };
    for (Index i = 0; i < rows; ++i)
      pilot_rare_share +=
          std::ranges::any_of(row_of(i), is_rare) ? 1 / static_cast<double>(rows) : 0;

    const auto judge_all = [&](ScaleLimits own_limits) {
      scaling = {};
      for (const std::int32_t input : inputs) {
        const Seen& column = seen[map(input)];
        if (catalog.schema.missing != Missing::error && column.missing < rows) {
          scaling.set_mean(input, column.sum / (static_cast<double>(rows) - column.missing_share));
        }
        scaling.judge(input, column.values, rows - column.missing, own_limits);
      }
    };
    // Few rows outweigh the penalty only on a larger spread. But many small features are a
    // normalised vector, whose scale is meant.
    auto lenient = limits;
    if (limits.smallest > 0)
      lenient.smallest =
          std::clamp(std::sqrt(10 / static_cast<double>(total)), limits.smallest, 0.1);
    judge_all(lenient);
    if (scaling.rescaled() > 20 && lenient.smallest > limits.smallest) judge_all(limits);
  }
};

}  // namespace lodemill::detail
