#pragma once

#include "lodemill/core/error.hpp"
#include "lodemill/data/detail/number.hpp"
#include "lodemill/linear/model.hpp"

namespace lodemill {

/// The model as liblinear's model file, for `liblinear-predict` and its bindings.
///
/// A model trained on sparse rows keeps their feature indices; otherwise input i is liblinear's
/// feature i + 1. Throws if index 0 has a non-zero weight or a label is not a 32-bit integer, which
/// liblinear cannot read.
inline std::string to_liblinear(const LinearModel& model) {
  using detail::concat;
  const auto planes = model.planes();
  if (planes.empty()) detail::fail("the model has not been trained");
  const Classes& classes = model.schema().classes;
  const Index first = model.schema().sparse && model.inputs() > 0 ? 1 : 0;
  std::string labels;
  for (Index i = 0; i < classes.size(); ++i) {
    // With one hyperplane, liblinear takes a positive value for the first label.
    const Index index = planes.size() == 1 ? 1 - i : i;
    const Label label = classes.labels[index];
    const bool renumbered = detail::parse_number(classes.names[index]) &&
                            Classes::integer_value(classes.names[index]) != label;
    if (!std::in_range<std::int32_t>(label) || renumbered) {
      detail::fail("liblinear's labels are 32-bit whole numbers, which ",
                   detail::quote(classes.names[index]), " is not");
    }
    labels += concat(' ', label);
  }
  const char* const solver = model.loss() == Loss::logistic ? "L2R_LR"
                             : model.loss() == Loss::hinge  ? "L2R_L1LOSS_SVC_DUAL"
                                                            : "L2R_L2LOSS_SVC";
  std::string text = concat("solver_type ", solver, "\nnr_class ", classes.size(), "\nlabel",
                            labels, "\nnr_feature ", model.inputs() - first, "\nbias 1\nw\n");
  for (const auto& plane : planes) {
    if (first == 1 && plane.weights[0] != 0)
      detail::fail("liblinear numbers features from 1, but the rows use index 0");
  }
  for (Index input = first; input <= model.inputs(); ++input) {
    for (const auto& plane : planes)
      text += concat(input < model.inputs() ? plane.weights[input] : plane.bias, ' ');
    text += '\n';
  }
  return text;
}

}  // namespace lodemill
