#pragma once

#include "lodemill/bp/detail/architecture.hpp"
#include "lodemill/bp/detail/scaling.hpp"
#include "lodemill/bp/options.hpp"
#include "lodemill/training/detail/checkpoints.hpp"
#include "lodemill/training/detail/class_column.hpp"
#include "lodemill/training/detail/row_records.hpp"
#include "lodemill/training/detail/start_model.hpp"
#include "lodemill/training/detail/transforms.hpp"
#include "lodemill/training/detail/unify.hpp"
#include "lodemill/training/detail/usable_rows.hpp"

namespace lodemill::detail {

/// This rank's rows, checked and split into training and validation sets, and the network
/// architecture for all ranks' rows, without weights.
class TrainingData {
 public:
  /// What the rows are for.
  enum class Use {
    run,
    version_1_run,  ///< Resumes a version-1 checkpoint, with that version's validation split.
    replay          ///< A sample of the replay memory, which alone decides the scaling.
  };

  /// Collective.
  TrainingData(const Context& context, const BpOptions& options, Dataset data, Use use,
               BpReport& report)
      : context_{context}, data_{unify(context.ranks(), std::move(data))} {
    weighted = has_weights(context.ranks(), data_);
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
    choose_rows(options, use == Use::version_1_run, report);
    choose_scales(options);
    weigh_classes(options, report);
    const Index old_rows = !options.start || use == Use::replay ? 0
                           : parts_.rows > 0                    ? parts_.rows
                                                                : options.start->connections();
    parts_.rows = std::max(parts_.rows, training_rows);
    new_share = std::min(1.0, static_cast<double>(training_rows) /
                                  static_cast<double>(std::max<Index>(1, old_rows)));
    fit_preprocessor(
        options, static_cast<double>(training_rows) / static_cast<double>(old_rows + training_rows),
        report);
    if (!classifies()) check_targets(parts_, data_.targets, training, context.rank());
  }

  /// Replaces the rows by others that have been checked, and keeps all that was fitted.
  void use_rows(Dataset data, bool have_weights) {
    data_ = std::move(data);
    weighted = have_weights;
    scaled_targets_ = transformed(data_.targets, parts_.target_transforms);
    training.resize(data_.rows());
    std::iota(training.begin(), training.end(), 0);
  }

  [[nodiscard]] const NetworkParts& parts() const { return parts_; }
  [[nodiscard]] const Dataset& dataset() const { return data_; }
  [[nodiscard]] const Features& x() const { return data_.x; }
  [[nodiscard]] std::uint64_t digest() const { return digest_of(context_.ranks(), data_); }
  [[nodiscard]] bool classifies() const { return schema().classes.size() > 0; }

  /// The mean number of non-zero inputs per row, and whether the sparse kernels pay.
  [[nodiscard]] double nonzeros() const { return nonzeros_; }
  [[nodiscard]] bool sparse() const {
    return 5 * nonzeros_ < static_cast<double>(parts_.preprocessor.inputs());
  }

  /// Whether a batch has so few of the inputs that a step should update only their weights.
  [[nodiscard]] bool is_lazy(Index batch) const {
    return sparse() && 4 * nonzeros_ * static_cast<double>(batch) <
                           static_cast<double>(parts_.preprocessor.inputs());
  }

  /// The largest fan-in of any layer, counting only the non-zeros of the first.
  [[nodiscard]] double widest_input() const {
    double widest = std::max(nonzeros_, 1.0);
    for (const Layer& layer : std::span{parts_.layers}.subspan(1))
      widest = std::max(widest, static_cast<double>(layer.inputs));
    return widest;
  }

  /// The L2 penalty of a Gaussian prior on the weights, whose share of the mean loss falls with the
  /// `rows`. For real targets, it is to be multiplied by the share of their variance that is noise.
  [[nodiscard]] double prior_penalty(Index rows) const {
    // In more dimensions, a neuron finds more noise to fit.
    const double prior = 3.2 * std::min(10.0, nonzeros_) / static_cast<double>(rows + 600);
    return classifies() ? prior / static_cast<double>(parts_.layers.back().outputs) : prior;
  }

  /// Whether the scaling differs from that of `start`, which invalidates its optimiser's state.
  [[nodiscard]] bool rescales(const Network& start) const {
    return start.parts().preprocessor.scaling() != parts_.preprocessor.scaling() ||
           start.parts().targets != parts_.targets;
  }

  /// Whether a numeric feature has one value in all training rows.
  [[nodiscard]] bool constant(Index feature) const {
    return !schema().categorical(feature) && features_[feature].constant();
  }

  /// The scalings of the features and the targets that version 1 gave these rows.
  [[nodiscard]] std::pair<Standardization, Standardization> version_1_scalings() const {
    auto features = Standardization::none(schema().width);
    for (Index i = 0; i < schema().width; ++i) {
      if (!schema().categorical(i))
        version_1_scaling(features_[i], schema().sparse).store(features, i);
    }
    auto targets = parts_.targets;
    for (Index i = 0; i < std::ssize(targets_); ++i) {
      if (targets_[i].deviation > 0) version_1_scaling(targets_[i], false).store(targets, i);
    }
    return {std::move(features), std::move(targets)};
  }

  /// A row's class index, or its standardised real target for `output`.
  [[nodiscard]] double target(Index row, Index output) const {
    return classifies() ? static_cast<double>(schema().classes.index(data_.y[row]))
                        : parts_.targets(output, scaled_targets_(row, output));
  }

  [[nodiscard]] double weight(Index row) const { return weighted ? data_.weights[row] : 1; }

  /// The mean loss of the best constant prediction. Collective.
  [[nodiscard]] double baseline_loss() const {
    const Index outputs = parts_.layers.back().outputs;
    std::vector<double> sums(outputs + 1);  // Target sums, then the sum of all squares.
    for (const Index row : training) {
      for (Index i = 0; i < (classifies() ? 1 : outputs); ++i) {
        const Index output = classifies() ? static_cast<Index>(target(row, 0)) : i;
        const double value = classifies() ? class_weights[output] : target(row, i);
        sums[output] += weight(row) * value;
        sums.back() += weight(row) * (classifies() ? value : value * value);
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

  bool weighted = false;
  std::vector<Index> training;        ///< This rank's training rows.
  std::vector<Index> validation;      ///< This rank's held-out rows.
  Index training_rows = 0;            ///< The total over all ranks.
  std::vector<double> class_weights;  ///< With a mean of 1 over the training rows.
  /// The rows as a fraction of those that the `start` network was trained on, at most 1.
  double new_share = 1;

 private:
  [[nodiscard]] const Schema& schema() const { return parts_.preprocessor.schema(); }

  void adopt(const Network& start, BpReport& report) {
    parts_ = start.parts();
    parts_.state = {};
    for (Layer& layer : parts_.layers) layer.weights = std::vector<double>{};
    Schema schema = start.schema();
    if (data_.schema.missing) schema.missing = data_.schema.missing;
    if (schema.columns.empty() && !schema.targets.empty()) adopt_names(schema);
    const Preprocessor& known = start.parts().preprocessor;
    parts_.preprocessor =
        Preprocessor{schema, known.scaling(),
                     schema.missing == Missing::error ? std::vector<double>{} : known.means(),
                     known.transforms()};
    conform_to_start(context_.ranks(), data_, schema, "network", report);
  }

  /// Gives a `schema` that knows its features by position the names of the rows, if they fit.
  void adopt_names(Schema& schema) const {
    const Schema& own = data_.schema;
    if (own.columns.empty() || own.width != schema.width ||
        own.targets.size() != schema.targets.size())
      return;
    if (!OneHot{own}.is_identity())
      fail("the network to `start` from takes only numbers, but the rows have categories");
    std::tie(schema.columns, schema.fields, schema.targets) =
        std::tie(own.columns, own.fields, own.targets);
  }

  void choose_rows(const BpOptions& options, bool version_1, BpReport& report) {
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
    if (classifies() && held_fraction > 0 && !version_1) return_rare_classes();
    std::array counts{data_.rows(), std::ssize(training), std::ssize(validation)};
    all_reduce<Sum>(context_.ranks(), counts);
    training_rows = counts[1];
    report.validation_rows = counts[2];
    report.rows = counts[1] + counts[2];
    note_dropped_rows(counts[0] - report.rows, report);
    if (training_rows == 0) fail("no rows are left to train on");
  }

  /// Chooses the transforms of features and targets. A `start` network keeps its own. Collective.
  void choose_scales(const BpOptions& options) {
    if (!options.target_scale.all_linear() &&
        (classifies() || parts_.layers.back().activation != Activation::linear))
      fail("`target_scale` needs real targets, and a linear `output_activation`");
    if (options.start) {
      require_scales(options.input_scale, "input_scale", parts_.preprocessor.transforms(),
                     schema());
      require_scales(options.target_scale, "target_scale", parts_.target_transforms, {});
    } else if (!options.input_scale.empty() || !options.target_scale.empty()) {
      const Dataset sample = sample_rows(
          context_.ranks(), data_, schema(), [](Index /*row*/) { return true; }, 4096);
      parts_.preprocessor =
          Preprocessor{schema(),
                       parts_.preprocessor.scaling(),
                       {},
                       choose_transforms(options.input_scale, "input_scale", sample.x, schema())};
      parts_.target_transforms =
          choose_transforms(options.target_scale, "target_scale", sample.targets, {});
    }
    require_in_domain(context_.rank(), data_, schema(), scales_of(parts_.preprocessor.transforms()),
                      scales_of(parts_.target_transforms));
    scaled_targets_ = transformed(data_.targets, parts_.target_transforms);
  }

  /// The training rows of each class. Collective.
  [[nodiscard]] std::vector<Index> class_counts() const {
    std::vector<Index> counts(schema().classes.size());
    for (const Index row : training) ++counts[schema().classes.index(data_.y[row])];
    all_reduce<Sum>(context_.ranks(), counts);
    return counts;
  }

  /// Moves the held-out rows of classes with under 5 training rows back to training: their loss
  /// would dominate the validation loss. If only one class is left, all rows move back, since they
  /// would favour a network that predicts nothing else.
  void return_rare_classes() {
    const auto counts = class_counts();
    const auto common = [](Index rows) { return rows >= 5; };
    const bool several = std::ranges::count_if(counts, common) > 1;
    const auto rare = std::ranges::stable_partition(validation, [&](Index row) {
      return several && common(counts[schema().classes.index(data_.y[row])]);
    });
    std::ranges::inplace_merge(training, training.insert(training.end(), rare.begin(), rare.end()));
    validation.erase(rare.begin(), rare.end());
  }

  void weigh_classes(const BpOptions& options, BpReport& report) {
    if (!classifies()) {
      if (options.class_weights.balanced || !options.class_weights.by_name.empty())
        fail("`class_weights` need classes, and these rows have real targets");
      return;
    }
    const auto counts = class_counts();
    if (!options.start) {
      if (data_.label_error.empty() &&
          looks_like_identifiers(std::ssize(counts) - std::ranges::count(counts, 0), training_rows))
        fail(
            "nearly every row has a label of its own; to predict real numbers, name their "
            "columns in the `target` option");
      require_learnable(schema(), counts, data_.label_error);
      report.warnings = class_warnings(schema(), counts);
    }
    class_weights = unit_mean_weights(options.class_weights, schema().classes, counts);
  }

  /// `share` is these rows' fraction of all that the network will have seen.
  void fit_preprocessor(const BpOptions& options, double share, BpReport& report) {
    const Schema schema = this->schema();
    const auto update = [&](Standardization& scaling, Index i, const ColumnMoments& own,
                            ColumnScaling fresh, const std::string& name) {
      if (const auto value = own.marker(); value && !std::exchange(warned_, true))
        report.warnings.push_back(marker_warning(name, *value));
      if (!options.start) return fresh.store(scaling, i);
      const auto both = refreshed(ColumnScaling::of(scaling, i), fresh, share);
      if (both && !own.constant() && new_share >= 0.25) both->store(scaling, i);
    };
    features_ = Moments{context_, transformed(data_.x, parts_.preprocessor.transforms()),
                        schema.width, training}
                    .columns;
    Standardization scaling = parts_.preprocessor.scaling();
    auto means = parts_.preprocessor.means();
    const bool lacks_means = schema.missing != Missing::error && means.empty();
    for (Index i = 0; i < schema.width; ++i) {
      const ColumnMoments& own = features_[i];
      if (lacks_means) means.push_back(own.mean);
      if (options.standardize && !schema.categorical(i))
        update(scaling, i, own, feature_scaling(own), schema.name(i));
      const double zeros =
          schema.categorical(i) || scaling.offsets[i] != 0 ? 0 : own.count - own.nonzeros;
      nonzeros_ += 1 - zeros / static_cast<double>(training_rows);
    }
    parts_.preprocessor = Preprocessor{schema, std::move(scaling), std::move(means),
                                       parts_.preprocessor.transforms()};
    if (!options.standardize || classifies() ||
        parts_.layers.back().activation != Activation::linear)
      return;
    targets_ = Moments{context_, scaled_targets_, std::ssize(schema.targets), training}.columns;
    for (Index i = 0; i < std::ssize(targets_); ++i)
      update(parts_.targets, i, targets_[i], target_scaling(targets_[i]), schema.targets[i]);
  }

  const Context& context_;
  Dataset data_;
  NetworkParts parts_;
  Features scaled_targets_;  // On their `Scale`, but not standardised.
  std::vector<ColumnMoments> features_;
  std::vector<ColumnMoments> targets_;  // Empty unless they are standardised.
  double nonzeros_ = 0;
  bool warned_ = false;
};

}  // namespace lodemill::detail
