#pragma once

#include "lodemill/bp/detail/architecture.hpp"
#include "lodemill/bp/options.hpp"
#include "lodemill/training/detail/checkpoints.hpp"
#include "lodemill/training/detail/class_column.hpp"
#include "lodemill/training/detail/moments.hpp"
#include "lodemill/training/detail/unify.hpp"
#include "lodemill/training/detail/usable_rows.hpp"

namespace lodemill::detail {

/// This rank's rows, checked and split into training and validation sets, and the network
/// architecture for all ranks' rows, without weights.
class TrainingData {
 public:
  /// Collective.
  TrainingData(const Context& context, const BpOptions& options, Dataset data, BpReport& report)
      : context_{context}, data_{unify(context.ranks(), std::move(data))} {
    if (options.start) {
      adopt(*options.start, report);
    } else {
      parts_ = design_network(context, data_.schema, options);
    }

    if (classifies() ? std::ssize(data_.y) != data_.rows() : data_.targets.rows() != data_.rows())
      fail("the rows lack ", classifies()
                                 ? "labels"
                                 : concat("a target; each needs all ", schema().targets.size(),
                                          ", from ", quote(schema().targets[0]), " on"));
    choose_rows(options, report);
    if (!options.start && classifies()) check_classes(report);
    fit_preprocessor(!options.start && options.standardize, report);
    if (!classifies()) check_targets(parts_, data_.targets, training, context.rank());
    count_nonzeros();
  }

  [[nodiscard]] const NetworkParts& parts() const { return parts_; }
  [[nodiscard]] const Features& x() const { return data_.x; }
  [[nodiscard]] std::uint64_t digest() const { return digest_of(context_.ranks(), data_); }
  [[nodiscard]] bool classifies() const { return schema().classes.size() > 0; }

  /// The mean number of stored values per row, and whether the sparse kernels pay.
  [[nodiscard]] double nonzeros() const { return nonzeros_; }
  [[nodiscard]] bool sparse() const {
    return 5 * nonzeros_ < static_cast<double>(parts_.preprocessor.inputs());
  }

  /// A row's class index, or its standardised real target for `output`.
  [[nodiscard]] double target(Index row, Index output) const {
    return classifies() ? static_cast<double>(schema().classes.index(data_.y[row]))
                        : parts_.targets(output, data_.targets(row, output));
  }

  /// The mean loss of the best constant prediction. Collective.
  [[nodiscard]] double baseline_loss() const {
    const Index outputs = parts_.layers.back().outputs;
    std::vector<double> sums(outputs + 1);  // Target sums, then the sum of all squares.
    for (const Index row : training) {
      for (Index i = 0; i < (classifies() ? 1 : outputs); ++i) {
        const double value = classifies() ? 1 : target(row, i);
        sums[classifies() ? static_cast<Index>(target(row, 0)) : i] += value;
        sums.back() += value * value;
      }
    }
    all_reduce<Sum>(context_.ranks(), sums);
    const auto entropy = [](double p) { return p > 0 ? -p * std::log(p) : 0; };
    const bool squared = parts_.loss == NetworkLoss::squared_error;
    double loss = squared ? sums.back() / static_cast<double>(2 * training_rows) : 0;
    for (const double sum : std::span{sums}.first(outputs)) {
      const double mean = sum / static_cast<double>(training_rows);
      loss += squared ? -mean * mean / 2
                      : entropy(mean) + (parts_.layers.back().activation == Activation::sigmoid
                                             ? entropy(1 - mean)
                                             : 0);
    }
    return loss;
  }

  std::vector<Index> training;    ///< This rank's training rows.
  std::vector<Index> validation;  ///< This rank's held-out rows.
  Index training_rows = 0;        ///< The total over all ranks.

 private:
  [[nodiscard]] const Schema& schema() const { return parts_.preprocessor.schema(); }

  void adopt(const Network& start, BpReport& report) {
    parts_ = start.parts();
    parts_.state = {};
    for (Layer& layer : parts_.layers) layer.weights = std::vector<double>{};
    Schema schema = start.schema();
    if (data_.schema.missing) schema.missing = data_.schema.missing;
    const Preprocessor& known = start.parts().preprocessor;
    parts_.preprocessor =
        Preprocessor{schema, known.scaling(),
                     schema.missing == Missing::error ? std::vector<double>{} : known.means()};
    if (data_.schema.targets.size() != schema.targets.size())
      fail("the network to `start` from has ", schema.targets.size(),
           " real targets, but the rows have ", data_.schema.targets.size());
    if (data_.x.sparse() != nullptr && !schema.sparse)
      fail("the network to `start` from was trained on dense rows, but these are sparse");
    const Features x = features_of(data_, schema);
    Dataset labels{Features{}, data_.y, {.classes = data_.schema.classes}};
    labels = conform(std::move(labels), {.classes = schema.classes});
    for (const Label label : labels.y) {
      if (label != no_label && !schema.classes.find(label))
        fail("the network to `start` from has no class ", quote(labels.schema.classes.name(label)));
    }
    data_.x = x;
    data_.y = std::move(labels.y);
    report.warnings = data_.warnings;
    if (const Index width = all_reduce<Maximum>(context_.ranks(), x.width()); width > schema.width)
      report.warnings.push_back(concat("the network takes ", schema.width,
                                       " features, so the rows' other ", width - schema.width,
                                       " are left out"));
  }

  void choose_rows(const BpOptions& options, BpReport& report) {
    const RowFilter usable = usable_rows(context_, data_, schema(), options.start.has_value());
    const bool by_default = !options.epochs && !options.start &&
                            all_reduce<Sum>(context_.ranks(), data_.rows()) >= 1000;
    const double held_fraction = options.validation.value_or(by_default ? 0.1 : 0);
    const Index first = global_range(context_.ranks(), data_.rows()).begin;
    for (Index row = 0; row < data_.rows(); ++row) {
      if (classifies() && data_.y[row] == no_label)
        fail("row ", row, " of rank ", context_.rank(), " has no label");
      const bool held_out =
          Random{options.seed ^ sampling_seed, first + row}.uniform() < held_fraction;
      if (usable.keeps(row)) (held_out ? validation : training).push_back(row);
    }
    std::array counts{data_.rows(), std::ssize(training), std::ssize(validation)};
    all_reduce<Sum>(context_.ranks(), counts);
    training_rows = counts[1];
    report.validation_rows = counts[2];
    report.rows = counts[1] + counts[2];
    note_dropped_rows(counts[0] - report.rows, report);
    if (training_rows == 0) fail("no rows are left to train on");
    if (options.validation.value_or(0) > 0 && report.validation_rows == 0)
      fail("a `validation` share of ", held_fraction, " holds out none of the ", report.rows,
           " rows");
  }

  void check_classes(BpReport& report) const {
    std::vector<Index> counts(schema().classes.size());
    for (const Index row : training) ++counts[schema().classes.index(data_.y[row])];
    all_reduce<Sum>(context_.ranks(), counts);
    if (data_.label_error.empty() &&
        looks_like_identifiers(std::ssize(counts) - std::ranges::count(counts, 0), training_rows))
      fail(
          "nearly every row has a label of its own; to predict real numbers, name their CSV "
          "columns in the `target` option");
    require_learnable(schema(), counts, data_.label_error);
    report.warnings = class_warnings(schema(), counts);
  }

  /// Scales features by their standard deviation, or by their largest magnitude if sparse.
  void fit_preprocessor(bool standardize, BpReport& report) {
    const Schema schema = this->schema();
    const bool lacks_means =
        schema.missing != Missing::error && parts_.preprocessor.means().empty();
    if (!standardize && !lacks_means) return;
    const auto reciprocal = [](double scale) { return scale > 1e-200 ? 1 / scale : 1; };
    const Moments moments{context_, data_.x, schema.width, training};
    Standardization scaling = parts_.preprocessor.scaling();
    for (Index i = 0; standardize && i < schema.width; ++i) {
      if (schema.categorical(i)) continue;
      // Centring would make sparse rows dense.
      scaling.offsets[i] = schema.sparse ? 0 : moments.means[i];
      scaling.scales[i] = reciprocal(schema.sparse ? moments.largest[i] : moments.deviations[i]);
    }
    parts_.preprocessor = Preprocessor{schema, std::move(scaling),
                                       lacks_means ? moments.means : std::vector<double>{}};
    if (!standardize) return;
    const auto warn = [&](const std::string& name) {
      report.warnings.push_back(
          concat("one far value dwarfs the rest of column ", quote(name),
                 ", which the network will hardly see; mend it, or mark it as missing"));
    };
    if (!moments.dominated.empty() && !schema.categorical(moments.dominated[0]))
      warn(schema.name(moments.dominated[0]));
    if (classifies() || parts_.layers.back().activation != Activation::linear) return;
    const Moments targets{context_, data_.targets, std::ssize(schema.targets), training};
    parts_.targets.offsets = targets.means;
    for (std::size_t i = 0; i < schema.targets.size(); ++i) {
      // A constant target gets a huge scale, which hides the network's noise in predictions.
      parts_.targets.scales[i] =
          reciprocal(targets.deviations[i] > 0 ? targets.deviations[i]
                                               : 1e-9 * (std::abs(targets.means[i]) + 1e-9));
    }
    if (!targets.dominated.empty()) warn(schema.targets[targets.dominated[0]]);
  }

  void count_nonzeros() {
    const SparseRows* const rows = data_.x.sparse();
    std::array counts{data_.rows(),
                      rows != nullptr ? rows->starts.back() : data_.rows() * schema().width};
    all_reduce<Sum>(context_.ranks(), counts);
    nonzeros_ = static_cast<double>(counts[1]) / static_cast<double>(counts[0]);
  }

  const Context& context_;
  Dataset data_;
  NetworkParts parts_;
  double nonzeros_ = 0;
};

}  // namespace lodemill::detail
