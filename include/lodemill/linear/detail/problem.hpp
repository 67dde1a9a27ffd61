#pragma once

#include "lodemill/core/report.hpp"
#include "lodemill/data/classes.hpp"
#include "lodemill/io/detail/row_source.hpp"
#include "lodemill/linear/detail/column_map.hpp"
#include "lodemill/linear/detail/row_math.hpp"
#include "lodemill/linear/detail/scaling.hpp"
#include "lodemill/linear/detail/stratified_sampler.hpp"
#include "lodemill/linear/model.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/training/detail/class_column.hpp"
#include "lodemill/training/detail/usable_rows.hpp"

namespace lodemill::detail {

/// The input of both linear methods: the rows, the class weights, and a pilot sample. Every rank
/// draws the same pilot, and estimates the scaling and other statistics from it alone. So they do
/// not depend on how the rows are distributed, and need no pass over all rows.
class LinearProblem {
 public:
  /// Rows are stored dense if `may_be_dense` and that takes no more memory. Collective.
  LinearProblem(RowSource& rows, const ClassWeights& weights, ScaleLimits limits,
                std::uint64_t seed, bool may_be_dense = true)
      : source{rows},
        catalog{rows.catalog()},
        counts{class_counts()},
        total{std::reduce(counts.begin(), counts.end())},
        planes{LinearModel::planes_for(std::ssize(counts))},
        class_weights{weights.of(catalog.schema.classes, counts)} {
    const StratifiedSampler sampler{catalog, counts, pilot_size, seed};
    pilot_rows = sampler(-1);
    pilot_weights = sampler.importance_weights();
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
    fit_preprocessor(row_of, limits);
    const auto pack_pilot = [&] {
      for (Index i = 0; i < std::ssize(pilot_rows); ++i) append(row_of(i), pilot_rows[i], pilot);
    };
    pilot.entries.reserve(pairs.size() + pilot_rows.size());
    pack_pilot();
    mean_nonzeros = ceil_div(std::ssize(pilot.entries), pilot.rows());
    if (may_be_dense && !catalog.schema.sparse && 2 * mean_nonzeros > preprocessor.inputs()) {
      dense_width = preprocessor.inputs() + 1;
      pilot = {};
      pack_pilot();
    }
    for (Index i = 0; i < pilot.rows(); ++i) pilot_width = std::max(pilot_width, pilot[i].width());
  }

  /// A visitor that adds rows to `batch`.
  [[nodiscard]] PairVisitor appender(Batch& batch) const {
    return
        [this, &batch](Index row, std::span<const Pair> features) { append(features, row, batch); };
  }

  /// An estimate of the mean of `loss(margin)` over all rows, with class weights.
  template <class LossOf>
  [[nodiscard]] double pilot_loss(std::span<const double> weights, Index plane, LossOf loss) const {
    double sum = 0;
    for (Index i = 0; i < pilot.rows(); ++i) {
      const Index index = pilot.classes[i];
      sum += pilot_weights[index] * class_weights[index] *
             loss(side_of(index, plane, planes) * dot(pilot[i], weights.data()));
    }
    return sum / static_cast<double>(pilot.rows());
  }

  /// A warning if one class is predicted for all pilot rows, or nothing.
  [[nodiscard]] std::vector<std::string> one_class_warning(
      std::span<const std::vector<double>> weights) const {
    if (planes > 1) return {};
    Index positives = 0;
    for (Index i = 0; i < pilot.rows(); ++i)
      positives += Index{dot(pilot[i], weights[0].data()) > 0};
    if (positives > 0 && positives < pilot.rows()) return {};
    return {concat("the model predicts ",
                   quote(catalog.schema.classes.names[positives > 0 ? 1 : 0]),
                   " for every row of a sample; if the other class matters, set `class_weights`")};
  }

  /// The model with these column weights for each hyperplane. A model of sparse rows ends at its
  /// last non-zero weight, since rows that were never drawn may be wider.
  [[nodiscard]] LinearModel model(Loss loss, std::span<const std::vector<double>> weights) const {
    Schema schema = catalog.schema;
    std::vector<Hyperplane> found;
    Index inputs = 0;
    for (const auto& plane : weights) {
      auto& own = found.emplace_back(in_data_units(plane)).weights;
      while (!own.empty() && own.back() == 0) own.pop_back();
      inputs = std::max(inputs, std::ssize(own));
    }
    if (schema.sparse && schema.columns.empty()) schema.width = inputs;
    inputs = OneHot{schema}.inputs();
    for (auto& plane : found) plane.weights.resize(inputs);
    auto means = preprocessor.means();
    if (!means.empty()) means.resize(schema.width);
    return {std::move(schema), loss, std::move(found), std::move(means)};
  }

  [[nodiscard]] Report report() const {
    Report result{.rows = total, .notes = catalog.notes, .warnings = catalog.warnings};
    std::ranges::copy(class_warnings(catalog.schema, counts), std::back_inserter(result.warnings));
    note_dropped_rows(std::ssize(catalog.classes) - total, result);
    if (rescaled_ > 0)
      result.notes.push_back(concat(rescaled_, " badly scaled feature(s) were standardised"));
    return result;
  }

  static constexpr Index pilot_size = 5000;

  RowSource& source;
  const Catalog& catalog;
  std::vector<Index> counts;  ///< The number of rows of each class.
  Index total;
  Index planes;
  std::vector<double> class_weights;
  Preprocessor preprocessor;
  Index dense_width = 0;    ///< The columns of a packed row, or 0 if rows are packed sparse.
  Index mean_nonzeros = 0;  ///< The mean number of non-zeros in a row.
  std::vector<Index> pilot_rows;
  std::vector<double> pilot_weights;  ///< The importance weight of a pilot row of each class.
  Batch pilot;
  Index pilot_width = 1;
  /// The fraction of pilot rows with an input that occurs in fewer than 4 of them.
  double pilot_rare_share = 0;
  Index pilot_columns = 0;  ///< The number of distinct inputs in the pilot rows.

 private:
  /// A row's features, as the preprocessor takes them.
  struct FeatureList {
    std::span<const Pair> pairs;

    void for_each(auto see) const {
      for (const auto [feature, value] : pairs) see(feature, value);
    }
  };

  /// The values of one input in the pilot rows.
  struct InputSample {
    Index feature = 0;
    std::vector<double> values = {};  // Those that are neither zero nor missing.
    double sum = 0;
    Index missing = 0;
    double missing_share = 0;
  };

  /// The number of rows of each class. Throws unless a classifier can learn from them.
  [[nodiscard]] std::vector<Index> class_counts() const {
    std::vector<Index> rows(catalog.schema.classes.size());
    for (const std::uint16_t index : catalog.classes) {
      if (index != Catalog::dropped) ++rows[index];
    }
    require_learnable(catalog.schema, rows, catalog.label_error);
    return rows;
  }

  [[gnu::flatten]] void append(std::span<const Pair> features, Index row, Batch& batch) const {
    const auto pack = [&](auto put) {
      put(0, 1.0F);
      preprocessor.for_each_input(FeatureList{features}, [&](Index input, double value) {
        if (std::abs(value) > 1e30)
          fail("input ", input, " has a value that scales to ", value,
               ", and the limit of a linear model is 1e30");
        put(input + 1, static_cast<float>(value));
      });
    };
    batch.width = dense_width;
    batch.classes.push_back(catalog.classes[row]);
    if (dense_width > 0) {
      batch.values.resize(batch.values.size() + dense_width, 0);
      return pack([out = &batch.values.end()[-dense_width]](Index column, float value) {
        out[column] = value;
      });
    }
    batch.entries.resize(batch.starts.back() + 1 + features.size() + rescaled_);
    auto* out = &batch.entries[batch.starts.back()];
    pack([&](Index column, float value) {
      *out = {static_cast<std::int32_t>(column), value};
      out += int{value != 0};
    });
    batch.entries.resize(batch.starts.emplace_back(out - batch.entries.data()));
  }

  /// Converts weights of the scaled columns to a hyperplane in the data's units.
  [[nodiscard]] Hyperplane in_data_units(std::span<const double> weights) const {
    Hyperplane plane{weights.front(), {weights.begin() + 1, weights.end()}};
    const auto& [offsets, scales] = preprocessor.scaling();
    for (Index feature = 0; feature < std::ssize(scales); ++feature) {
      const Index input = preprocessor.one_hot().first_input(feature);
      if (input < std::ssize(plane.weights))
        plane.bias -= (plane.weights[input] *= scales[feature]) * offsets[feature];
    }
    return plane;
  }

  template <class RowOf>
  std::vector<InputSample> sample_inputs(RowOf row_of) {
    const OneHot one_hot{catalog.schema};
    ColumnMap map;
    std::vector<InputSample> samples;
    const Index rows = std::ssize(pilot_rows);
    for (Index i = 0; i < rows; ++i) {
      const double share = pilot_weights[catalog.classes[pilot_rows[i]]];
      for (const auto [feature, given] : row_of(i)) {
        const auto [input, value] = one_hot(feature, given);
        if (value == 0) continue;
        if (map(input) == std::ssize(samples)) samples.push_back({feature});
        InputSample& own = samples[map(input)];
        own.missing += Index{std::isnan(value)};
        (std::isnan(value) ? own.missing_share : own.sum) +=
            std::isnan(value) ? share : share * value;
        if (!std::isnan(value)) own.values.push_back(value);
      }
    }
    pilot_columns = std::ssize(samples);
    const auto is_rare = [&](Pair pair) {
      const auto [input, value] = one_hot(pair.column, pair.value);
      return value != 0 && samples[map(input)].values.size() < 4;
    };
    for (Index i = 0; i < rows; ++i)
      pilot_rare_share +=
          std::ranges::any_of(row_of(i), is_rare) ? 1 / static_cast<double>(rows) : 0;
    std::erase_if(samples,
                  [&](const InputSample& own) { return one_hot.categories(own.feature) > 0; });
    return samples;
  }

  template <class RowOf>
  void fit_preprocessor(RowOf row_of, ScaleLimits limits) {
    const auto samples = sample_inputs(row_of);
    const Index rows = std::ssize(pilot_rows);
    Standardization scaling;
    const auto choose_scaling = [&](ScaleLimits own_limits) {
      scaling = {};
      rescaled_ = 0;
      for (const InputSample& own : samples) {
        const auto adjustment = choose_adjustment(own.values, rows - own.missing, own_limits);
        if (!adjustment) continue;
        ++rescaled_;
        scaling.offsets.resize(std::max(std::ssize(scaling.offsets), own.feature + 1), 0);
        scaling.scales.resize(scaling.offsets.size(), 1);
        scaling.offsets[own.feature] = adjustment->offset;
        scaling.scales[own.feature] = adjustment->scale;
      }
    };
    // With few rows, the penalty dominates a feature unless its spread is larger. But many small
    // features suggest a normalised vector, whose scale is intended.
    auto lenient = limits;
    if (limits.smallest > 0)
      lenient.smallest =
          std::clamp(std::sqrt(10 / static_cast<double>(total)), limits.smallest, 0.1);
    choose_scaling(lenient);
    if (rescaled_ > 20 && lenient.smallest > limits.smallest) choose_scaling(limits);

    Schema schema = catalog.schema;
    // The rows of a libsvm file that have not been read yet may have any width.
    if (schema.sparse && schema.columns.empty()) schema.width = max_width;
    std::vector<double> means(schema.missing == Missing::error ? 0
                                                               : std::min<Index>(1, schema.width));
    for (const InputSample& own : samples) {
      if (means.empty() || own.missing == rows) continue;
      means.resize(std::max(std::ssize(means), own.feature + 1));
      means[own.feature] = own.sum / (static_cast<double>(rows) - own.missing_share);
    }
    preprocessor = Preprocessor{std::move(schema), std::move(scaling), std::move(means)};
  }

  Index rescaled_ = 0;  // The number of features that are standardised.
};

}  // namespace lodemill::detail
