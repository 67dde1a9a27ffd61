#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lodemill/bp/detail/architecture.hpp"
#include "lodemill/bp/options.hpp"
#include "lodemill/training/detail/checkpoints.hpp"
#include "lodemill/training/detail/class_column.hpp"
#include "lodemill/training/detail/moments.hpp"
#include "lodemill/training/detail/unify.hpp"

namespace lodemill::detail {

/// This rank's rows, checked and parted for training and validation, and the network that suits
/// all ranks' rows, as yet without weights.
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
    one_hot_ = OneHot{parts_.schema};
    if (classifies() ? std::ssize(data_.y) != data_.rows() : data_.targets.rows() != data_.rows())
      fail("the rows lack ", classifies()
                                 ? "labels"
                                 : concat("a target; each needs all ", parts_.schema.targets.size(),
                                          ", from ", quote(parts_.schema.targets[0]), " on"));
    choose_rows(options, report);
    if (!options.start && classifies()) check_classes(report);
    if (!options.start) standardize(options, report);
    if (parts_.schema.missing != Missing::error && parts_.means.empty())
      parts_.means = Moments{context, data_.x, parts_.schema.width, training}.means;
    if (!classifies()) check_targets(parts_, data_.targets, training, context.rank());
    count_nonzeros();
  }

  [[nodiscard]] const NetworkParts& parts() const { return parts_; }
  [[nodiscard]] std::uint64_t digest() const { return digest_of(context_.ranks(), data_); }
  [[nodiscard]] bool classifies() const { return parts_.schema.classes.size() > 0; }

  /// The mean count of a row's inputs that may not be zero, and whether it pays to skip the others.
  [[nodiscard]] double nonzeros() const { return nonzeros_; }
  [[nodiscard]] bool sparse() const {
    return 5 * nonzeros_ < static_cast<double>(one_hot_.inputs());
  }

  /// The place of a row's class, or one of its real targets as the network should give it.
  [[nodiscard]] double target(Index row, Index output) const {
    return classifies() ? static_cast<double>(parts_.schema.classes.index(data_.y[row]))
                        : parts_.targets(output, data_.targets(row, output));
  }

  /// The mean loss of a network that ignores its inputs, at best. Collective.
  [[nodiscard]] double baseline_loss() const {
    const Index outputs = parts_.layers.back().outputs;
    std::vector<double> sums(outputs + 1);  // Of each output's targets, and of all their squares.
    for (const Index row : training) {
      for (Index i = 0; i < (classifies() ? 1 : outputs); ++i) {
        const double value = classifies() ? 1 : target(row, i);
        sums[classifies() ? static_cast<Index>(target(row, 0)) : i] += value;
        sums.back() += value * value;
      }
    }
    all_reduce<Sum>(context_.ranks(), sums);
    const auto entropy = [](double share) { return share > 0 ? -share * std::log(share) : 0; };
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

  /// Calls `visit(i, input, value)` for the inputs that row `rows[i]` sets.
  template <class Visit>
  void for_each_input(std::span<const Index> rows, Visit visit) const {
    for_each_value(data_.x, rows, [&](Index i, Index feature, double value) {
      if (feature >= parts_.schema.width) return;
      const auto [input, amount] = one_hot_(feature, value);
      const double scaled =
          parts_.features(feature, std::isnan(amount) ? parts_.means[feature] : amount);
      if (amount != 0 || !parts_.schema.categorical(feature)) visit(i, Index{input}, scaled);
    });
  }

  std::vector<Index> training;    ///< This rank's rows,
  std::vector<Index> validation;  ///< and those that it holds out.
  Index training_rows = 0;        ///< Of all ranks.

 private:
  static constexpr double largest_value = 1e100;

  void adopt(const Network& start, BpReport& report) {
    parts_ = start.parts();
    parts_.state = {};
    for (Layer& layer : parts_.layers) layer.weights = std::vector<double>{};
    if (data_.schema.missing) parts_.schema.missing = data_.schema.missing;
    if (parts_.schema.missing == Missing::error) parts_.means.clear();
    const Schema& schema = parts_.schema;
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

  /// Returns which rows have a missing value that `missing` drops, and throws on those that it
  /// refuses.
  [[nodiscard]] std::vector<char> find_gaps() const {
    const Schema& schema = parts_.schema;
    std::vector<char> gaps(data_.rows());
    parallel_ranges(context_.threads(), data_.rows(), 1024, [&](Range rows) {
      data_.x.for_each(rows, [&](Index row, Index feature, double value) {
        if (std::abs(value) <= largest_value &&
            (schema.columns.empty() || schema.columns[feature].categories.empty()))
          return;
        if (feature >= schema.width ||
            (schema.categorical(feature) &&
             is_category(value, std::ssize(schema.columns[feature].categories))))
          return;
        if (std::isfinite(value) && !schema.categorical(feature))
          fail(cell_name(context_.rank(), row, schema, feature), value,
               " is beyond the limit of 1e100");
        if (!std::isnan(value)) refuse_value(context_.rank(), row, schema, feature, value);
        if (schema.missing == Missing::error && !schema.categorical(feature))
          fail(cell_name(context_.rank(), row, schema, feature), missing_value_refused);
        if (schema.missing == Missing::drop) gaps[row] = 1;
      });
      data_.targets.for_each(rows, [&](Index row, Index output, double value) {
        if (std::abs(value) <= largest_value) return;
        if (!std::isnan(value) || schema.missing == Missing::error) {
          fail(
              "row ", row, " of rank ", context_.rank(), ", target ", quote(schema.targets[output]),
              ": ",
              std::isnan(value) ? missing_value_refused : "the value is beyond the limit of 1e100");
        }
        gaps[row] = 1;
      });
    });
    return gaps;
  }

  void choose_rows(const BpOptions& options, BpReport& report) {
    const auto gaps = find_gaps();
    const bool by_default = !options.epochs && !options.start &&
                            all_reduce<Sum>(context_.ranks(), data_.rows()) >= 1000;
    const double held_share = options.validation.value_or(by_default ? 0.1 : 0);
    std::array first{data_.rows()};
    exclusive_scan<Sum>(context_.ranks(), first);
    for (Index row = 0; row < data_.rows(); ++row) {
      if (classifies() && data_.y[row] == no_label)
        fail("row ", row, " of rank ", context_.rank(), " has no label");
      const bool held_out =
          Random{options.seed ^ sampling_seed, first[0] + row}.uniform() < held_share;
      if (gaps[row] == 0) (held_out ? validation : training).push_back(row);
    }
    std::array counts{data_.rows(), std::ssize(training), std::ssize(validation)};
    all_reduce<Sum>(context_.ranks(), counts);
    training_rows = counts[1];
    report.validation_rows = counts[2];
    report.rows = counts[1] + counts[2];
    if (report.rows < counts[0])
      report.notes.push_back(
          concat(counts[0] - report.rows, " row(s) with missing values were left out"));
    if (training_rows == 0) fail("no rows are left to train on");
    if (options.validation.value_or(0) > 0 && report.validation_rows == 0)
      fail("a `validation` share of ", held_share, " holds out none of the ", report.rows, " rows");
  }

  void check_classes(BpReport& report) const {
    std::vector<Index> counts(parts_.schema.classes.size());
    for (const Index row : training) ++counts[parts_.schema.classes.index(data_.y[row])];
    all_reduce<Sum>(context_.ranks(), counts);
    if (data_.label_objection.empty() &&
        looks_like_identifiers(std::ssize(counts) - std::ranges::count(counts, 0), training_rows))
      fail(
          "nearly every row has a label of its own; to predict real numbers, name their CSV "
          "columns in the `target` option");
    require_learnable(parts_.schema, counts, data_.label_objection);
    report.warnings = class_warnings(parts_.schema, counts);
  }

  void standardize(const BpOptions& options, BpReport& report) {
    if (!options.standardize) return;
    const Schema& schema = parts_.schema;
    const auto reciprocal = [](double spread) { return spread > 1e-200 ? 1 / spread : 1; };
    const Moments moments{context_, data_.x, schema.width, training};
    if (schema.missing != Missing::error) parts_.means = moments.means;
    for (Index i = 0; i < schema.width; ++i) {
      if (schema.categorical(i)) continue;
      // Centring would make sparse rows dense.
      parts_.features.offsets[i] = schema.sparse ? 0 : moments.means[i];
      parts_.features.scales[i] =
          reciprocal(schema.sparse ? moments.largest[i] : moments.deviations[i]);
    }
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
      // A constant target gets a tiny unit, so that the network's noise does not show in it.
      parts_.targets.scales[i] =
          reciprocal(targets.deviations[i] > 0 ? targets.deviations[i]
                                               : 1e-9 * (std::abs(targets.means[i]) + 1e-9));
    }
    if (!targets.dominated.empty()) warn(schema.targets[targets.dominated[0]]);
  }

  void count_nonzeros() {
    const SparseRows* const rows = data_.x.sparse();
    std::array counts{data_.rows(),
                      rows != nullptr ? rows->starts.back() : data_.rows() * parts_.schema.width};
    all_reduce<Sum>(context_.ranks(), counts);
    nonzeros_ = static_cast<double>(counts[1]) / static_cast<double>(counts[0]);
  }

  const Context& context_;
  Dataset data_;
  NetworkParts parts_;
  OneHot one_hot_;
  double nonzeros_ = 0;
};

}  // namespace lodemill::detail
