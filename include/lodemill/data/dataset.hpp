#pragma once

#include "lodemill/data/classes.hpp"
#include "lodemill/data/features.hpp"
#include "lodemill/data/schema.hpp"

namespace lodemill {

/// A range of class labels, which are integers.
template <class Labels>
concept LabelRange =
    std::ranges::sized_range<const Labels> && std::integral<std::ranges::range_value_t<Labels>>;

/// Regression targets: a matrix with a column for each target, or an array for a single one.
template <class Targets>
concept RealTargets =
    std::convertible_to<Targets, Features> ||
    (std::ranges::contiguous_range<Targets> && Real<std::ranges::range_value_t<Targets>>);

/// This rank's rows, with the names of their columns, categories and classes.
///
///     Dataset data{x, y, {.columns = {{"age"}, {"colour", {"red", "green"}}},
///                         .classes = {{"stays", "leaves"}}}};
struct Dataset {
  Features x;
  std::vector<Label> y;  ///< Empty if the rows have no labels.
  Features targets;      ///< Real values to predict, if the rows have any.
  Values weights;  ///< Each row's weight in the loss, or its mass in a catalogue; empty for 1.
  Schema schema;
  std::vector<std::string> kept;      ///< The cells of a file's `keep` columns, row after row.
  std::vector<std::string> notes;     ///< What the reader assumed, such as the header.
  std::vector<std::string> warnings;  ///< What looks wrong, or did not fit a model's schema.
  /// The error that a classifier must raise, if the reader found the labels to be continuous.
  std::string label_error;

  Dataset() = default;

  explicit Dataset(Features features, Schema names = {})
      : x{std::move(features)}, schema{std::move(names)} {
    schema.width = x.width();
    schema.sparse = x.sparse() != nullptr;
    if (auto& classes = schema.classes; classes.labels.empty()) {
      classes.labels.resize(classes.names.size());
      std::iota(classes.labels.begin(), classes.labels.end(), Label{0});
    }
  }

  template <LabelRange Labels>
  Dataset(Features features, const Labels& labels, Schema names = {})
      : Dataset{std::move(features), std::move(names)} {
    y.resize(std::ranges::size(labels));
    std::ranges::copy(labels, y.begin());
  }

  /// Rejects floating-point labels, with a readable compile error.
  template <std::ranges::range Reals>
    requires Real<std::ranges::range_value_t<Reals>> && (!EigenMatrix<Reals>)
  Dataset(const Features& /*features*/, const Reals& /*labels*/, const Schema& /*names*/ = {}) {
    static_assert(
        LabelRange<Reals>,
        "Labels are integers, such as a std::vector<int>; for real targets, pass lm::columns(y).");
  }

  /// Rows with real targets, which are named y0, y1... unless `names` has names for them.
  Dataset(Features features, Features real_targets, Schema names = {})
      : Dataset{std::move(features), std::move(names)} {
    targets = std::move(real_targets);
    if (!schema.targets.empty()) return;
    for (Index i = 0; i < targets.width(); ++i) schema.targets.push_back(detail::concat('y', i));
  }

  [[nodiscard]] Index rows() const { return x.rows(); }

  /// Throws unless the parts fit each other.
  void check() const {
    x.check();
    schema.check();
    if (schema.width != x.width()) {
      detail::fail("the schema has ", schema.width, " features, but the data has ", x.width());
    }
    if (!y.empty() && std::ssize(y) != rows()) {
      detail::fail("there are ", rows(), " rows, but ", y.size(), " labels");
    }
    if (weights.size() > 0 && weights.size() != rows())
      detail::fail("there are ", rows(), " rows, but ", weights.size(), " weights");
    targets.check();
    if (targets.width() > 0 && targets.rows() != rows()) {
      detail::fail("there are ", rows(), " rows, but ", targets.rows(), " rows of targets");
    }
    if (targets.width() > 0 && targets.width() != std::ssize(schema.targets)) {
      detail::fail("the schema names ", schema.targets.size(), " targets, but the data has ",
                   targets.width());
    }
  }
};

}  // namespace lodemill
