#pragma once

#include "lodemill/core/detail/floating_point.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

struct Point {
  double x = 0;
  double y = 0;
};

/// Which part of a text lies at its position.
enum class Anchor { start, middle, end };

struct TextStyle {
  Anchor anchor = Anchor::start;
  std::string_view colour = "#222";
  bool vertical = false;  ///< Reads from the bottom to the top.
  bool halo = false;      ///< Has a white outline, to be legible over other shapes.
};

/// The style of a remark, such as what a picture leaves out.
inline constexpr TextStyle note_style{.colour = "#555"};

/// Builds an SVG document whose canvas fits what is drawn. Texts are escaped; styles come from the
/// library and are not.
class Svg {
 public:
  /// An estimate, on the large side, of how wide a UTF-8 text is drawn.
  static double width_of(std::string_view text) {
    double width = 0;
    for (const char letter : printable(text)) {
      const auto byte = static_cast<unsigned char>(letter);
      const auto among = [&](std::string_view set) { return set.find(letter) != set.npos; };
      if ((byte & 0xc0U) == 0x80) continue;
      // From U+3000 on, most characters are East Asian and square.
      width += byte >= 0xe3 || among("mwMW%@")                     ? 12
               : among(" fijlrtI.,:;'|()")                         ? 4.2
               : (letter >= 'A' && letter <= 'Z') || among("<=>&") ? 9
                                                                   : 7.4;
    }
    return width;
  }

  void box(Point corner, Point size, std::string_view style) {
    cover(corner, {corner.x + size.x, corner.y + size.y});
    body_ += concat("<rect", at("x", "y", corner), at("width", "height", size), close(style));
  }

  void circle(Point centre, double radius, std::string_view style) {
    cover({centre.x - radius, centre.y - radius}, {centre.x + radius, centre.y + radius});
    body_ += concat("<circle", at("cx", "cy", centre), " r=\"", round(radius), '"', close(style));
  }

  /// A polyline, or a polygon if `style` has a fill.
  void line(std::span<const Point> points, std::string_view style) {
    for (const Point point : points) cover(point, point);
    body_ += "<polyline fill=\"none\" points=\"";
    for (const Point point : points) body_ += concat(round(point.x), ',', round(point.y), ' ');
    body_ += concat('"', close(style));
  }

  void line(Point from, Point to, std::string_view style) { line(std::array{from, to}, style); }

  /// `place` is on the baseline.
  void text(Point place, std::string_view words, const TextStyle& style = {}) {
    if (words.empty()) return;
    const double width = width_of(words);
    const double before = width * static_cast<int>(style.anchor) / 2;
    std::string start = concat("<text", at("x", "y", place));
    if (style.anchor != Anchor::start)
      start += concat(" text-anchor=\"", style.anchor == Anchor::end ? "end" : "middle", '"');
    if (style.vertical) {
      cover({place.x - 11, place.y + before - width}, {place.x + 3, place.y + before});
      start += concat(" transform=\"rotate(-90 ", round(place.x), ' ', round(place.y), ")\"");
    } else {
      cover({place.x - before, place.y - 11}, {place.x - before + width, place.y + 3});
    }
    const std::string end = concat("\">", escape(words), "</text>\n");
    // A halo is a text of its own, since converters to PDF often ignore `paint-order`.
    if (style.halo)
      body_ += concat(start, " style=\"fill:white;stroke:white;stroke-width:3;opacity:.85", end);
    body_ += concat(start, " style=\"fill:", style.colour, end);
  }

  /// The greatest coordinates of what has been drawn.
  [[nodiscard]] Point extent() const { return high_; }

  /// The document. Something must have been drawn.
  [[nodiscard]] std::string finish() const {
    constexpr double margin = 10;
    const Point corner{std::floor(low_.x - margin), std::floor(low_.y - margin)};
    const Point size{std::ceil(high_.x + margin) - corner.x,
                     std::ceil(high_.y + margin) - corner.y};
    return concat(R"(<svg xmlns="http://www.w3.org/2000/svg")", at("width", "height", size),
                  " viewBox=\"", corner.x, ' ', corner.y, ' ', size.x, ' ', size.y,
                  R"(" font-family="Helvetica, Arial, sans-serif" font-size="12">)", "\n<rect",
                  at("x", "y", corner), at("width", "height", size), close("fill:white"), body_,
                  "</svg>\n");
  }

 private:
  static double round(double value) { return std::round(value * 10) / 10; }
  static std::string close(std::string_view style) { return concat(" style=\"", style, "\"/>\n"); }

  static std::string at(std::string_view first, std::string_view second, Point point) {
    return concat(' ', first, "=\"", round(point.x), "\" ", second, "=\"", round(point.y), '"');
  }

  static std::string escape(std::string_view words) {
    std::string escaped;
    for (const char letter : printable(words)) {
      escaped += letter == '<'   ? "&lt;"
                 : letter == '>' ? "&gt;"
                 : letter == '&' ? "&amp;"
                                 : std::string{letter};
      // XML forbids U+FFFE and U+FFFF; U+FFFD is the replacement character.
      if (escaped.ends_with("\xef\xbf\xbe") || escaped.ends_with("\xef\xbf\xbf"))
        escaped.back() = '\xbd';
    }
    return escaped;
  }

  void cover(Point low, Point high) {
    low_ = {std::min(low_.x, low.x), std::min(low_.y, low.y)};
    high_ = {std::max(high_.x, high.x), std::max(high_.y, high.y)};
  }

  std::string body_;
  Point low_{HUGE_VAL, HUGE_VAL};
  Point high_{-HUGE_VAL, -HUGE_VAL};
};

}  // namespace lodemill::detail
