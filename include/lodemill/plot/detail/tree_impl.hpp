#pragma once

#include <queue>
#include <set>

#include "lodemill/plot/detail/legend.hpp"
#include "lodemill/plot/detail/number_label.hpp"
#include "lodemill/plot/tree.hpp"
#include "lodemill/tree/detail/text_impl.hpp"
#include "lodemill/tree/text.hpp"

namespace lodemill {
namespace detail {

/// The splits to draw: those with the most rows, until the picture has about `leaves` leaves.
inline std::set<Index> largest_splits(const TreeModel& model, Index leaves) {
  std::set<Index> chosen;
  std::priority_queue<std::pair<Index, Index>> waiting;
  waiting.emplace(0, 0);
  for (Index shown = 1; !waiting.empty();) {
    const Index i = waiting.top().second;
    waiting.pop();
    const TreeNode& node = model.nodes()[i];
    if (node.is_leaf() || (i > 0 && shown + node.branches - 1 > leaves)) continue;
    chosen.insert(i);
    shown += node.branches - 1;
    for (Index child = node.first_child; child < node.first_child + node.branches; ++child) {
      waiting.emplace(model.nodes()[child].rows, child);
    }
  }
  return chosen;
}

/// The condition of each branch of `node`, with a threshold rounded to seven digits, or to two
/// decimals if that keeps more.
inline std::vector<std::string> condition_labels(const TreeModel& model, const TreeNode& node) {
  auto conditions = branch_conditions(model, node);
  if (!node.routes.empty() || node.threshold == TreeModel::any_value) return conditions;
  const double digits = std::clamp(std::floor(std::log10(std::abs(node.threshold))) + 3, 7.0, 17.0);
  const std::string threshold = number_label(node.threshold, static_cast<int>(digits));
  conditions = {concat("≤ ", threshold), concat("> ", threshold)};
  conditions[node.missing_branch] += " or unknown";
  return conditions;
}

/// A leaf's class, or its real targets to four digits.
inline std::string prediction_label(const TreeModel& model, const TreeNode& leaf) {
  if (model.schema().targets.empty()) return prediction_text(model, leaf);
  std::string text;
  for (const double value : model.values(leaf))
    text += concat(text.empty() ? "" : ", ", number_label(value, 4));
  return text;
}

/// Draws the training rows of a node as a bar, divided by class, whose left end is at `start`.
/// Lengths follow the square root, so that small branches stay visible.
inline void draw_node_rows(Svg& svg, Point start, const TreeModel& model, const TreeNode& node) {
  const auto rows = static_cast<double>(std::max<Index>(node.rows, 1));
  const auto all = static_cast<double>(std::max<Index>(model.nodes().front().rows, 1));
  const double unit = 260 / std::sqrt(all * rows);
  const auto add = [&](Index count, std::string_view colour) {
    const double width = unit * static_cast<double>(count);
    if (width >= 0.05) svg.box({start.x, start.y - 7}, {width, 14}, concat("fill:", colour));
    start.x += width;
  };
  if (model.schema().targets.empty()) {
    std::vector<Index> by_class(model.parts().class_weights.size());
    for (const auto count : model.counts(node)) by_class[count.index] = count.rows;
    for (Index i = 0; i < std::ssize(by_class); ++i) add(by_class[i], class_colour(i));
  } else {
    add(node.rows, "#aaa");
  }
  svg.text({start.x + 6, start.y + 4}, concat(node.rows), note_style);
}

/// One line of the picture: a branch, below its parent and a step to the right.
struct TreeLine {
  Index node;
  Index parent_line;
  Index depth;
  std::string text;
};

inline std::vector<TreeLine> tree_lines(const TreeModel& model, const std::set<Index>& open) {
  std::vector<TreeLine> lines;
  for (std::vector<TreeLine> stack = {{0, 0, 0, "all rows"}}; !stack.empty();) {
    TreeLine line = std::move(stack.back());
    stack.pop_back();
    const TreeNode& node = model.nodes()[line.node];
    if (open.contains(line.node)) {
      const auto conditions = condition_labels(model, node);
      const auto name = printable(shorten(model.schema().name(node.attribute), 40));
      for (Index branch = node.branches - 1; branch >= 0; --branch) {
        stack.push_back({node.first_child + branch, std::ssize(lines), line.depth + 1,
                         concat(name, ' ', shorten(conditions[branch], 60))});
      }
    } else {
      line.text +=
          node.is_leaf() ? concat(" → ", shorten(prediction_label(model, node), 40)) : " …";
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace detail

LODEMILL_API std::string plot(const TreeModel& model, Index leaves) {
  const detail::MaskedTraps masked;
  using detail::Svg;
  if (model.nodes().empty()) detail::fail("the tree has not been trained");
  constexpr double step = 20;
  const auto open = detail::largest_splits(model, leaves);
  const auto lines = detail::tree_lines(model, open);
  const auto dot = [&](Index i) {
    return detail::Point{step * static_cast<double>(lines[i].depth), step * static_cast<double>(i)};
  };
  double bars = 0;
  for (Index i = 0; i < std::ssize(lines); ++i)
    bars = std::max(bars, dot(i).x + Svg::width_of(lines[i].text) + step);

  Svg svg;
  svg.text({bars, -16}, "training rows (square-root scale)", detail::note_style);
  Index shown_leaves = 0;
  for (Index i = 0; i < std::ssize(lines); ++i) {
    const detail::Point place = dot(i);
    const detail::Point parent = dot(lines[i].parent_line);
    const TreeNode& node = model.nodes()[lines[i].node];
    svg.line(std::array{parent, detail::Point{parent.x, place.y}, place}, "stroke:#999");
    svg.text({place.x + 8, place.y + 4}, lines[i].text);
    detail::draw_node_rows(svg, {bars, place.y}, model, node);
    shown_leaves += Index{node.is_leaf()};
  }
  for (Index i = 0; i < std::ssize(lines); ++i) svg.circle(dot(i), 3, "fill:#555");

  const detail::Point extent = svg.extent();
  if (shown_leaves < model.leaves()) {
    svg.text({0, extent.y + 22},
             detail::concat("… marks a branch that is cut. The whole tree has ", model.leaves(),
                            " leaves."),
             detail::note_style);
  }
  detail::Legend legend;
  legend.add_classes(detail::Legend::Mark::box, model.schema().classes.names);
  legend.draw(svg, {extent.x + 14, -9}, std::max(extent.y + 9, 6 * detail::Legend::line_height));
  return svg.finish();
}

}  // namespace lodemill
