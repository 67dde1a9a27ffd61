#pragma once

#include <queue>
#include <set>

#include "lodemill/plot/detail/svg.hpp"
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

/// The training rows of each class in a node, by rising class.
inline std::vector<Index> rows_by_class(const TreeModel& model, Index node) {
  std::vector<Index> rows(model.parts().class_weights.size());
  for (const auto count : model.counts(model.nodes()[node])) rows[count.index] = count.rows;
  return rows;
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
      const auto conditions = branch_conditions(model, node);
      const auto name = printable(shorten(model.schema().name(node.attribute), 40));
      for (Index branch = node.branches - 1; branch >= 0; --branch) {
        stack.push_back({node.first_child + branch, std::ssize(lines), line.depth + 1,
                         concat(name, ' ', shorten(conditions[branch], 60))});
      }
    } else {
      line.text += node.is_leaf() ? ": " + shorten(prediction_text(model, node), 40) : " ...";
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
  constexpr double margin = 16;
  constexpr double step = 20;
  constexpr double bar_width = 260;
  const auto lines = detail::tree_lines(model, detail::largest_splits(model, leaves));
  const auto& names = model.schema().classes.names;
  const auto dot = [&](Index i) {
    return detail::Point{margin + step * static_cast<double>(lines[i].depth),
                         margin + step * static_cast<double>(i)};
  };
  double bars = 0;
  for (Index i = 0; i < std::ssize(lines); ++i)
    bars = std::max(bars, dot(i).x + Svg::width_of(lines[i].text) + 2 * margin);
  const double legend = bars + bar_width + 110;
  const Index entries = std::min<Index>(std::ssize(names), 12);
  Svg svg{legend + 220, margin + step * static_cast<double>(std::max(std::ssize(lines), entries))};

  const auto all = static_cast<double>(model.nodes().front().rows);
  for (Index i = 0; i < std::ssize(lines); ++i) {
    const auto [x, y] = dot(i);
    const auto parent = dot(lines[i].parent_line);
    svg.line(std::array{parent, detail::Point{parent.x, y}, dot(i)}, "stroke:#999");
    svg.circle(dot(i), 3, "fill:#555");
    svg.text({x + 8, y + 4}, lines[i].text);
    // Lengths follow the square root, so that small branches stay visible.
    const Index rows = model.nodes()[lines[i].node].rows;
    const double unit = bar_width / std::sqrt(all * static_cast<double>(rows));
    const auto counts = detail::rows_by_class(model, lines[i].node);
    double end = bars;
    for (Index c = 0; c < std::ssize(counts); ++c) {
      const double width = unit * static_cast<double>(counts[c]);
      if (width >= 0.05)
        svg.box({end, y - 7}, {width, 14}, detail::concat("fill:", detail::class_colour(c)));
      end += width;
    }
    svg.text({end + 6, y + 4}, detail::concat(rows), "fill:#666");
  }
  for (Index c = 0; c < entries; ++c) {
    const double y = margin + step * static_cast<double>(c);
    svg.box({legend, y - 7}, {14, 14}, detail::concat("fill:", detail::class_colour(c)));
    std::string name;
    for (Index same = c; same < std::ssize(names); same += entries)
      name += (same == c ? "" : ", ") + names[same];
    svg.text({legend + 20, y + 4}, shorten(name, 22));
  }
  return svg.finish();
}

}  // namespace lodemill
