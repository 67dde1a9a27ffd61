#pragma once

#include "lodemill/plot/detail/colours.hpp"
#include "lodemill/plot/detail/svg.hpp"

namespace lodemill::detail {

/// A list of marks and their names.
class Legend {
 public:
  enum class Mark { none, dot, small_dot, box, line };

  static constexpr double line_height = 18;

  /// How many of `count` classes or clusters get an entry.
  static constexpr Index listed(Index count) { return count <= 26 ? count : 25; }

  void add(Mark mark, std::string style, std::string name) {
    entries_.push_back({mark, std::move(style), std::move(name)});
  }

  void add_note(std::string text) { add(Mark::none, "", std::move(text)); }

  /// Adds `name_of_class(i)` in `class_colour(i)` for the first of `count` classes or clusters, and
  /// says how many are left out.
  template <class NameOf>
  void add_classes(Mark mark, Index count, NameOf name_of_class) {
    const Index shown = listed(count);
    for (Index i = 0; i < shown; ++i)
      add(mark, concat("fill:", class_colour(i)), shorten(name_of_class(i), 30));
    if (shown < count) add_note(concat("and ", count - shown, " more"));
  }

  void add_classes(Mark mark, const std::vector<std::string>& names) {
    add_classes(mark, std::ssize(names), [&](Index i) { return names[i]; });
  }

  /// Draws the entries one below the other, and begins another column when `height` is full.
  void draw(Svg& svg, Point corner, double height) const {
    if (entries_.empty()) return;
    const auto fit = std::max<Index>(1, static_cast<Index>(height / line_height));
    const Index lines = ceil_div(std::ssize(entries_), ceil_div(std::ssize(entries_), fit));
    double x = corner.x;
    double widest = 0;
    for (Index i = 0; i < std::ssize(entries_); ++i) {
      if (i > 0 && i % lines == 0) x += std::exchange(widest, 0) + 36;
      draw_entry(svg, {x, corner.y + line_height * (static_cast<double>(i % lines) + 0.5)},
                 entries_[i]);
      widest = std::max(widest, Svg::width_of(entries_[i].name));
    }
  }

 private:
  struct Entry {
    Mark mark;
    std::string style;
    std::string name;
  };

  /// `left` is halfway up the entry.
  static void draw_entry(Svg& svg, Point left, const Entry& entry) {
    if (entry.mark == Mark::dot || entry.mark == Mark::small_dot)
      svg.circle({left.x + 9, left.y}, entry.mark == Mark::dot ? 5 : 2, entry.style);
    if (entry.mark == Mark::box) svg.box({left.x + 3, left.y - 6}, {12, 12}, entry.style);
    if (entry.mark == Mark::line) svg.line(left, {left.x + 18, left.y}, entry.style);
    svg.text({left.x + 24, left.y + 4}, entry.name,
             entry.mark == Mark::none ? note_style : TextStyle{});
  }

  std::vector<Entry> entries_;
};

}  // namespace lodemill::detail
