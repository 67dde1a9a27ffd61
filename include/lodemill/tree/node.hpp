#pragma once

#include "lodemill/core/index.hpp"

namespace lodemill {

/// The rows of one class in a node. `index` is an index into the schema's classes.
struct ClassCount {
  Index index = 0;
  Index rows = 0;

  friend bool operator==(ClassCount, ClassCount) = default;
};

/// The branch that a category takes.
struct Route {
  std::uint32_t category = 0;
  std::int32_t branch = 0;

  friend bool operator==(Route, Route) = default;
};

/// A node of a `TreeModel`.
///
/// A numeric value takes branch 0 if it is at most `threshold`, and else branch 1. A category takes
/// the branch of its route. A missing value, or a category without a route, takes `missing_branch`.
struct TreeNode {
  double threshold = 0;
  std::int32_t attribute = 0;
  std::int32_t branches = 0;     ///< 0 for a leaf.
  std::int32_t first_child = 0;  ///< The children are consecutive in `TreeModel::nodes`.
  std::int32_t missing_branch = 0;
  std::int32_t parent = -1;  ///< -1 for the root.
  Range routes = {};         ///< In `TreeModel::routes`, sorted by category.
  Index prediction = 0;      ///< A leaf's most probable class: an index into the schema's classes.
  Range counts = {};         ///< The training rows of each class, in `TreeModel::counts`.
  Index rows = 0;            ///< The training rows that reached the node.
  double gain = 0;           ///< The split's score, less what a categorical one gains by chance.

  [[nodiscard]] bool is_leaf() const { return branches == 0; }

  friend bool operator==(const TreeNode&, const TreeNode&) = default;
};

}  // namespace lodemill
