#pragma once

#include "lodemill/data/dataset.hpp"
#include "lodemill/data/detail/number.hpp"
#include "lodemill/parallel/reductions.hpp"

namespace lodemill::detail {

/// Throws unless a classifier can learn from classes with these numbers of rows. `label_error` is
/// the reader's message about the labels, and is thrown unless empty.
inline void require_learnable(const Schema& schema, const std::vector<Index>& counts,
                              const std::string& label_error) {
  if (!label_error.empty()) fail(label_error);
  const Classes& classes = schema.classes;
  const auto most = std::ranges::max_element(counts);
  const Index rows = std::reduce(counts.begin(), counts.end());
  const Index present = classes.size() - std::ranges::count(counts, 0);
  const auto& label = schema.label;
  const auto source = label.empty() ? "the labels" : "column " + quote(label);
  if (present == 0) fail("no rows are left to train on");
  if (present == 1) {
    fail("there is only one class, ", quote(classes.names[most - counts.begin()]), ", in ", source,
         "; a classifier needs two or more",
         label.empty() ? "" : ". If another column has the labels, name it in the `label` option");
  }
  if (looks_like_identifiers(present, rows)) {
    fail("there are ", present, " classes for ", rows, " rows in ", source,
         "; name a column of classes in the `label` option");
  }
}

/// Warnings that the label column may be the wrong one, or has a misspelling.
inline std::vector<std::string> class_warnings(const Schema& schema,
                                               const std::vector<Index>& counts) {
  const auto& names = schema.classes.names;
  const Index rows = std::reduce(counts.begin(), counts.end());
  const auto is_number = [](const std::string& name) { return parse_number(name).has_value(); };
  const auto singles = std::ranges::count(counts, 1);
  if (std::ssize(names) > 20 && 20 * std::ssize(names) > rows && singles > 0 &&
      std::ranges::all_of(names, is_number)) {
    return {
        concat("the ", names.size(), " classes look like measurements; check the `label` option")};
  }
  if (singles == 0 || rows < 20 * std::ssize(names)) return {};
  return {concat("class ", quote(names[std::ranges::find(counts, 1) - counts.begin()]),
                 " has only one row")};
}

/// The weight of each class, scaled to a mean of 1 over the rows that `counts` counts.
inline std::vector<double> unit_mean_weights(const ClassWeights& given, const Classes& classes,
                                             std::span<const Index> counts) {
  auto weights = given.of(classes, counts);
  double total = 0;
  for (std::size_t i = 0; i < weights.size(); ++i)
    total += weights[i] * static_cast<double>(counts[i]);
  const auto rows = static_cast<double>(std::reduce(counts.begin(), counts.end()));
  for (double& weight : weights) weight *= rows / total;
  return weights;
}

/// Each row's class, as an index into the schema's classes.
struct ClassColumn {
  Buffer<std::uint16_t> of_row;
  std::vector<Index> own_counts;  ///< This rank's rows in each class.
  std::vector<Index> counts;      ///< All ranks' rows in each class.
};

/// The rows' classes, after `unify`. Throws unless a classifier can learn from them. Collective.
inline ClassColumn class_column(const Communicator& ranks, const Dataset& data) {
  const Classes& classes = data.schema.classes;
  if (std::ssize(data.y) != data.rows()) fail("the rows have no labels to train on");
  ClassColumn column{Buffer<std::uint16_t>(data.y.size(), ranks.storage()),
                     std::vector<Index>(classes.size()),
                     {}};
  const bool consecutive =
      classes.size() > 0 && classes.labels.back() - (classes.size() - 1) == classes.labels.front();
  for (Index row = 0; row < data.rows(); ++row) {
    const Label label = data.y[row];
    if (label == no_label) fail("row ", row, " of rank ", ranks.rank(), " has no label");
    const bool direct =
        consecutive && label >= classes.labels.front() && label <= classes.labels.back();
    const Index place = direct ? label - classes.labels.front() : classes.index(label);
    column.of_row[row] = static_cast<std::uint16_t>(place);
    ++column.own_counts[place];
  }
  column.counts = column.own_counts;
  all_reduce<Sum>(ranks, column.counts);

  require_learnable(data.schema, column.counts, data.label_error);
  return column;
}

}  // namespace lodemill::detail
