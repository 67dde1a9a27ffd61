#pragma once

#include "lodemill/data/detail/number.hpp"
#include "lodemill/tree/text.hpp"

namespace lodemill {

namespace detail {

/// The condition of each branch of `node`, such as "<= 2.5" or "in {red, blue}". The branch that
/// missing values take is marked "unknown".
inline std::vector<std::string> branch_conditions(const TreeModel& model, const TreeNode& node) {
  if (node.routes.empty() && node.threshold == TreeModel::any_value)
    return {"is present", "is missing"};
  std::vector<std::string> conditions(node.branches);
  if (node.routes.empty())
    conditions = {concat("<= ", node.threshold), concat("> ", node.threshold)};
  std::vector<Index> members(node.branches);
  for (const auto [category, branch] : model.routes(node)) {
    conditions[branch] += members[branch]++ == 0 ? "" : ", ";
    conditions[branch] += printable(model.schema().columns[node.attribute].categories[category]);
  }
  for (Index branch = 0; branch < node.branches; ++branch) {
    if (members[branch] == 1) conditions[branch] = "= " + conditions[branch];
    if (members[branch] > 1) conditions[branch] = concat("in {", conditions[branch], '}');
  }
  auto& fallback = conditions[node.missing_branch];
  fallback += fallback.empty() ? "is unknown" : " or unknown";
  return conditions;
}

inline std::string count_of_rows(Index rows) { return concat(rows, rows == 1 ? " row" : " rows"); }

/// A leaf's class, or its real targets.
inline std::string prediction_text(const TreeModel& model, const TreeNode& leaf) {
  if (model.schema().targets.empty())
    return printable(model.schema().classes.names[leaf.prediction]);
  std::string text;
  for (const double value : model.values(leaf))
    text += (text.empty() ? "" : ", ") + rounded_text(value, 8);
  return text;
}

/// How many training rows a leaf has, and how many of them it gets wrong.
inline std::string leaf_support(const TreeModel& model, const TreeNode& leaf) {
  Index wrong = 0;
  for (const auto [index, rows] : model.counts(leaf)) wrong += index == leaf.prediction ? 0 : rows;
  return count_of_rows(leaf.rows) + (wrong > 0 ? concat(", ", wrong, " wrong") : "");
}

/// Escapes `text` for a quoted Graphviz label, where backslashes and HTML entities are special.
inline std::string dot_text(std::string_view text) {
  std::string escaped;
  for (const char letter : shorten(text, 200)) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter == '&' ? "&amp;" : std::string{letter};
  }
  return escaped;
}

}  // namespace detail

LODEMILL_API std::string to_rules(const TreeModel& model, Index max_depth) {
  struct Line {
    Index node;
    Index depth;
    std::string condition;
  };
  std::string text;
  std::vector<Line> stack;
  if (!model.nodes().empty()) stack.push_back({0, 0, "always"});
  while (!stack.empty()) {
    const Line line = std::move(stack.back());
    stack.pop_back();
    const TreeNode& node = model.nodes()[line.node];
    const bool open = !node.is_leaf() && line.depth < max_depth;
    if (line.depth > 0 || !open) {
      constexpr Index most_bars = 32;
      for (Index level = 1; level < std::min(line.depth, most_bars); ++level) text += "|   ";
      if (line.depth > most_bars) text += detail::concat('[', line.depth, "] ");
      text += line.condition;
      if (node.is_leaf()) {
        text += detail::concat(": ", detail::prediction_text(model, node), " (",
                               detail::leaf_support(model, node), ')');
      } else if (!open) {
        text += detail::concat(": ... (", detail::count_of_rows(node.rows), ')');
      }
      text += '\n';
    }
    if (!open) continue;
    const auto conditions = detail::branch_conditions(model, node);
    const auto name = printable(model.schema().name(node.attribute));
    for (Index branch = node.branches - 1; branch >= 0; --branch) {
      stack.push_back({node.first_child + branch, line.depth + 1,
                       detail::concat(name, ' ', conditions[branch])});
    }
  }
  return text;
}

LODEMILL_API std::string to_graphviz(const TreeModel& model, Index max_depth) {
  using detail::concat;
  using detail::dot_text;
  std::string text =
      "digraph tree {\n  node [shape=box, fontname=Helvetica];\n  edge [fontname=Helvetica];\n";
  std::vector<Index> depths(model.nodes().size());
  for (std::size_t i = 0; i < depths.size() && depths[i] <= max_depth; ++i) {
    const TreeNode& node = model.nodes()[i];
    if (node.is_leaf()) {
      text += concat("  ", i, " [style=rounded, label=\"",
                     dot_text(detail::prediction_text(model, node)), "\\n",
                     detail::leaf_support(model, node), "\"];\n");
      continue;
    }
    const bool open = depths[i] < max_depth;
    const auto name = open ? dot_text(printable(model.schema().name(node.attribute))) : "...";
    text += concat("  ", i, " [label=\"", name, "\\n", detail::count_of_rows(node.rows), "\"];\n");
    const auto conditions = detail::branch_conditions(model, node);
    for (Index branch = 0; branch < node.branches; ++branch) {
      depths[node.first_child + branch] = depths[i] + 1;
      if (!open) continue;
      text += concat("  ", i, " -> ", node.first_child + branch, " [label=\"",
                     dot_text(conditions[branch]), "\"];\n");
    }
  }
  return text + "}\n";
}

}  // namespace lodemill
