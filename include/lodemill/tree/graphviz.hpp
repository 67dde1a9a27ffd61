#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lodemill/core/error.hpp"
#include "lodemill/tree/model.hpp"
#include "lodemill/tree/rules.hpp"

namespace lodemill {
namespace detail {

/// `text` within a quoted Graphviz label, where backslashes and entities would have a meaning.
inline std::string dot_text(std::string_view text) {
  std::string escaped;
  for (const char letter : shorten(text, 200)) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter == '&' ? "&amp;" : std::string{letter};
  }
  return escaped;
}

}  // namespace detail

/// The tree in Graphviz's language, down to `max_depth` splits. Draw it with `dot -Tsvg`.
inline std::string to_graphviz(const TreeModel& model, Index max_depth = any_depth) {
  using detail::concat;
  using detail::dot_text;
  std::string text =
      "digraph tree {\n  node [shape=box, fontname=Helvetica];\n  edge [fontname=Helvetica];\n";
  std::vector<Index> depths(model.nodes().size());
  for (std::size_t i = 0; i < depths.size() && depths[i] <= max_depth; ++i) {
    const TreeNode& node = model.nodes()[i];
    if (node.is_leaf()) {
      text +=
          concat("  ", i, " [style=rounded, label=\"", dot_text(detail::class_name(model, node)),
                 "\\n", detail::leaf_support(model, node), "\"];\n");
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
