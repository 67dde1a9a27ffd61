#pragma once

#include "lodemill/core/report.hpp"
#include "lodemill/data/classes.hpp"
#include "lodemill/io/detail/row_source.hpp"
#include "lodemill/linear/detail/row_math.hpp"
#include "lodemill/linear/detail/row_packer.hpp"
#include "lodemill/linear/detail/scaling.hpp"
#include "lodemill/linear/model.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/training/detail/class_column.hpp"
#include "lodemill/training/detail/usable_rows.hpp"

namespace lodemill::detail {

/// How a linear method preprocesses and stores its rows.
struct Packing {
  bool standardize = true;
  bool rotate = true;
  bool for_newton = false;   ///< The solver is Newton's method, and not SGD.
  bool may_be_dense = true;  ///< Rows are then stored dense if that takes no more memory.
  double max_gain = 0;       ///< The largest square of the `ColumnScales`, or 0 for none.
};

/// The input of both linear methods: the rows, the class weights, and a pilot sample. Every rank
/// draws the same pilot, and estimates the scaling and other statistics from it alone. So they do
/// not depend on how the rows are distributed, and need no pass over all rows.
class LinearProblem {
 public:
  /// Collective.
  LinearProblem(RowSource& rows, const ClassWeights& weights, Packing packing, std::uint64_t seed)
      : source{rows},
        catalog{rows.catalog()},
        counts{learnable_counts()},
        total{std::reduce(counts.begin(), counts.end())},
        planes{LinearModel::planes_for(std::ssize(counts))},
        class_weights{weights.of(catalog.schema.classes, counts)},
        sample{rows, seed},
        markers_{sample} {
    fit_preprocessor(packing.standardize ? choose_scaling(sample, total) : Standardization{});
    if (packing.rotate) fit_rotation(packing.for_newton);
    const bool may_be_dense = packing.may_be_dense && !catalog.schema.sparse;
    const Index inputs = preprocessor.inputs();
    // The pilot is packed in the likely form first, since packing it again is slow.
    pack_pilot(may_be_dense &&
                       2 * std::max(sample.nonzeros() / sample.rows(), rotation_.size()) > inputs
                   ? inputs + 1
                   : 0);
    mean_nonzeros = ceil_div(pilot_nonzeros(), pilot.rows());
    if (const Index width = may_be_dense && 2 * mean_nonzeros > inputs ? inputs + 1 : 0;
        width != dense_width)
      pack_pilot(width);
    if (packing.max_gain > 0) scale_columns(packing.max_gain);
    for (Index i = 0; i < pilot.rows(); ++i) pilot_width = std::max(pilot_width, pilot[i].width());
  }

  /// Adds some prepared rows, or those of a part of the `source`, to `batch`.
  void append_rows(std::span<const Index> numbers, Batch& batch) const {
    append(batch, [&](const PairVisitor& visit) { source.rows_at(numbers, visit); });
  }

  void append_part(Index part, Batch& batch) const {
    append(batch, [&](const PairVisitor& visit) { source.read_part(part, visit); });
  }

  /// Adds other rows, which have the same schema.
  void append_rows(const Dataset& data, Batch& batch) const {
    batch.width = dense_width;
    RowPacker packer{pipeline(), batch};
    std::vector<Pair> pairs;
    for (Index row = 0; row < data.rows(); ++row) {
      packer.add(pairs_of(data.x, row, pairs),
                 static_cast<std::uint16_t>(catalog.schema.classes.index(data.y[row])));
      if (data.weights.size() > 0) batch.weights.push_back(static_cast<float>(data.weights[row]));
    }
    packer.finish();
  }

  /// An estimate of the mean of `loss(margin)` over all rows, with their weights.
  template <class LossOf>
  [[nodiscard]] double pilot_loss(std::span<const double> weights, Index plane, LossOf loss) const {
    double sum = 0;
    for (Index i = 0; i < pilot.rows(); ++i) {
      const Index index = pilot.classes[i];
      sum += sample.weights[index] * class_weights[index] * pilot.weight(i) *
             loss(side_of(index, plane, planes) * dot(pilot[i], weights.data()));
    }
    return sum / static_cast<double>(pilot.rows());
  }

  /// Warns of a value that may mean "missing", and if one class is predicted for all pilot rows.
  /// Collective.
  void add_warnings(const Communicator& ranks, std::span<const std::vector<double>> weights,
                    Report& report) const {
    if (auto text = markers_.warning(ranks, catalog.schema); !text.empty())
      report.warnings.push_back(std::move(text));
    if (planes > 1) return;
    Index positives = 0;
    for (Index i = 0; i < pilot.rows(); ++i)
      positives += Index{dot(pilot[i], weights[0].data()) > 0};
    if (positives > 0 && positives < pilot.rows()) return;
    report.warnings.push_back(
        concat("the model predicts ", quote(catalog.schema.classes.names[positives > 0 ? 1 : 0]),
               " for every row of a sample; if the other class matters, set `class_weights`"));
  }

  /// The bias and the inputs' weights, for the weights of the columns.
  [[nodiscard]] std::vector<double> input_weights(std::span<const double> weights) const {
    std::vector<double> scaled(weights.begin(), weights.end());
    for (Index column = 0; column < std::ssize(scaled); ++column) scaled[column] *= scales[column];
    return rotation_.undo(std::move(scaled));
  }

  /// The inverse of `input_weights`.
  [[nodiscard]] std::vector<double> column_weights(std::span<const double> weights) const {
    auto rotated = rotation_.rotate(weights);
    for (Index column = 0; column < std::ssize(rotated); ++column)
      rotated[column] /= scales[column];
    return rotated;
  }

  /// Rewrites the bias and the inputs' weights for features scaled as `to`, in place of `from`.
  void rescale(std::span<double> weights, const Standardization& from,
               const Standardization& to) const {
    for (Index feature = 0; feature < std::max(std::ssize(from.scales), std::ssize(to.scales));
         ++feature) {
      const Index column = 1 + preprocessor.one_hot().first_input(feature);
      if (column >= std::ssize(weights)) break;
      weights[column] *= from.scale(feature);
      weights[0] += weights[column] * (to.offset(feature) - from.offset(feature));
      weights[column] /= to.scale(feature);
    }
  }

  /// The model with these column weights for each hyperplane. A model of sparse rows is as wide as
  /// the rows that training has read.
  [[nodiscard]] LinearModel model(Loss loss, std::span<const std::vector<double>> weights) const {
    Schema schema = catalog.schema;
    std::vector<Hyperplane> found;
    for (const auto& plane : weights) {
      auto own = input_weights(plane);
      rescale(own, preprocessor.scaling(), {});
      found.push_back({own.front(), {own.begin() + 1, own.end()}});
    }
    if (schema.sparse && schema.columns.empty()) schema.width = std::ssize(found.front().weights);
    for (auto& plane : found) plane.weights.resize(OneHot{schema}.inputs());
    auto means = preprocessor.means();
    if (!means.empty()) means.resize(schema.width);
    return {std::move(schema), loss, std::move(found), std::move(means)};
  }

  [[nodiscard]] Report report() const {
    Report result{.rows = total, .notes = catalog.notes, .warnings = catalog.warnings};
    std::ranges::copy(class_warnings(catalog.schema, counts), std::back_inserter(result.warnings));
    note_dropped_rows(catalog.rows.total() - total, result);
    if (rescaled_ > 0) result.notes.push_back(concat(rescaled_, " feature(s) were standardised"));
    return result;
  }

  RowSource& source;
  const Catalog& catalog;
  std::vector<Index> counts;  ///< The number of rows of each class.
  Index total;
  Index planes;
  std::vector<double> class_weights;
  PilotSample sample;
  Preprocessor preprocessor;
  ColumnScales scales;
  double growth = 1;        ///< The factor by which `scales` change the rows' mean squared norm.
  Index dense_width = 0;    ///< The columns of a packed row, or 0 if rows are packed sparse.
  Index mean_nonzeros = 0;  ///< The mean number of non-zeros in a row.
  Batch pilot;              ///< The packed rows of `sample`.
  Index pilot_width = 1;

 private:
  /// The number of rows of each class. Throws unless a classifier can learn from them.
  [[nodiscard]] std::vector<Index> learnable_counts() const {
    require_learnable(catalog.schema, catalog.counts, catalog.label_error);
    return catalog.counts;
  }

  [[nodiscard]] ColumnPipeline pipeline() const {
    return {preprocessor, markers_, rotation_, scales};
  }

  void append(Batch& batch, const std::function<void(const PairVisitor&)>& read) const {
    batch.width = dense_width;
    RowPacker packer{pipeline(), batch};
    read([&](RowTag row, std::span<const Pair> features) {
      packer.add(features, row.index);
      if (catalog.weighted) batch.weights.push_back(row.weight);
    });
    packer.finish();
  }

  void pack_pilot(Index width) {
    dense_width = width;
    pilot = {};
    if (dense_width == 0) pilot.entries.reserve(sample.values() + sample.rows());
    pilot.values.reserve(dense_width * sample.rows());
    append(pilot, [&](const PairVisitor& visit) {
      for (Index i = 0; i < sample.rows(); ++i) visit(sample.tags[i], sample[i]);
    });
  }

  /// The number of the pilot's non-zeros. Rotated columns count in every row.
  [[nodiscard]] Index pilot_nonzeros() const {
    Index zeros = std::ranges::count(pilot.values, 0.0F);
    for (Index row = 0; row < pilot.rows() && dense_width > 0; ++row) {
      for (const Index column : rotation_.columns())
        zeros -= Index{pilot.values[row * dense_width + column] == 0};
    }
    return std::ssize(pilot.entries) + std::ssize(pilot.values) - zeros;
  }

  void scale_columns(double max_gain) {
    scales = ColumnScales{pilot, max_gain};
    growth = 1 / pilot_norms();
    for (auto& [column, value] : pilot.entries) value = static_cast<float>(value * scales[column]);
    for (Index first = 0; first < std::ssize(pilot.values); first += dense_width) {
      for (Index column = 0; column < dense_width; ++column)
        pilot.values[first + column] =
            static_cast<float>(pilot.values[first + column] * scales[column]);
    }
    growth *= pilot_norms();
  }

  [[nodiscard]] double pilot_norms() const {
    double sum = 0;
    for (Index i = 0; i < pilot.rows(); ++i) sum += squared_norm(pilot[i]);
    return sum;
  }

  void fit_preprocessor(Standardization scaling) {
    for (std::size_t i = 0; i < scaling.scales.size(); ++i)
      rescaled_ += Index{scaling.scales[i] != 1 || scaling.offsets[i] != 0};
    Schema schema = catalog.schema;
    // The rows of a libsvm file that have not been read yet may have any width.
    if (schema.sparse && schema.columns.empty()) schema.width = max_width;
    auto means =
        schema.missing == Missing::error ? std::vector<double>{} : sample.means(schema.width);
    preprocessor = Preprocessor{std::move(schema), std::move(scaling), std::move(means)};
  }

  /// Fits the `Rotation`. Its candidates are the constant 1 and the numeric features that over a
  /// twentieth of the rows have, or over a third where more would make sparse rows several times as
  /// long. Indicators are left out.
  void fit_rotation(bool for_newton) {
    std::vector<std::pair<std::int32_t, double>> columns;
    for (const Index rarity : {20, 3}) {
      columns = {{0, 1}};
      Index values = sample.rows();
      for (const FeatureSample& own : sample.features) {
        if (rarity * std::ssize(own.values) <= sample.rows() ||
            std::ranges::adjacent_find(own.values, std::not_equal_to{}) == own.values.end())
          continue;
        columns.emplace_back(1 + preprocessor.one_hot().first_input(own.feature),
                             preprocessor.scaling().scale(own.feature));
        values += std::ssize(own.values);
      }
      if (std::ssize(columns) * sample.rows() <= 3 * values) break;
    }
    if (columns.size() == 1 ||
        (for_newton && std::ssize(columns) > std::max<Index>(256, 2 * total)))
      return;
    std::ranges::sort(columns);
    const Index rows = std::min<Index>(sample.rows(), 1024);
    ColumnSample found{.values = Columns(columns.size(), std::vector<double>(rows))};
    for (const auto& [column, scale] : columns) {
      found.columns.push_back(column);
      found.scales.push_back(scale);
    }
    for (Index i = 0; i < rows; ++i) {
      const Index row = i * sample.rows() / rows;
      found.classes.push_back(sample.tags[row].index);
      std::size_t next = 0;
      pipeline().for_each_input(sample[row], [&](Index column, double value) {
        while (next + 1 < columns.size() && found.columns[next] < column) ++next;
        if (found.columns[next] == column) found.values[next][i] = value;
      });
    }
    // Large blocks take long to decompose. They repay that where they save steps of Newton's method
    // on many rows or hyperplanes.
    rotation_ = Rotation{std::move(found), for_newton && total * planes > 32'768};
  }

  MarkerSearch markers_;
  Rotation rotation_;
  Index rescaled_ = 0;  // The number of features that are standardised.
};

}  // namespace lodemill::detail
