#pragma once

#include "lodemill/core/detail/floating_point.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

struct Point {
  double x = 0;
  double y = 0;
};

/// A colour for each class or cluster. The first seven are Okabe and Ito's, which colour-blind
/// readers tell apart.
inline std::string_view class_colour(Index index) {
  static constexpr std::array<std::string_view, 12> colours = {
      "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00",
      "#f0e442", "#7f3c8d", "#80ba5a", "#8c564b", "#e73f74", "#4b4b8f"};
  return colours[index % std::ssize(colours)];
}

/// Builds an SVG document. Texts are escaped; styles come from the library and are not.
class Svg {
 public:
  static constexpr double letter_width = 7.3;

  Svg(double width, double height) {
    text_ =
        concat(R"(<svg xmlns="http://www.w3.org/2000/svg" width=")", round(width), R"(" height=")",
               round(height), R"(" viewBox="0 0 )", round(width), ' ', round(height),
               R"(" font-family="DejaVu Sans Mono, Menlo, monospace" font-size="12">)", '\n');
    box({0, 0}, {width, height}, "fill:white");
  }

  /// About how wide a UTF-8 text is drawn. Characters of three bytes or more are mostly wide.
  static double width_of(std::string_view text) {
    double letters = 0;
    for (const char letter : text) {
      const auto byte = static_cast<unsigned char>(letter);
      letters += byte >= 0xe0 ? 2 : (byte & 0xc0U) == 0x80 ? 0 : 1;
    }
    return letters * letter_width;
  }

  void box(Point corner, Point size, std::string_view style) {
    text_ += concat("<rect", at("x", "y", corner), at("width", "height", size), close(style));
  }

  void circle(Point centre, double radius, std::string_view style) {
    text_ += concat("<circle", at("cx", "cy", centre), " r=\"", round(radius), '"', close(style));
  }

  void line(std::span<const Point> points, std::string_view style) {
    text_ += "<polyline fill=\"none\" points=\"";
    for (const Point point : points) text_ += concat(round(point.x), ',', round(point.y), ' ');
    text_ += concat('"', close(style));
  }

  /// `start` is on the baseline.
  void text(Point start, std::string_view words, std::string_view style = "fill:#222") {
    text_ +=
        concat("<text", at("x", "y", start), " style=\"", style, "\">", escape(words), "</text>\n");
  }

  [[nodiscard]] std::string finish() const { return text_ + "</svg>\n"; }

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

  std::string text_;
};

}  // namespace lodemill::detail
