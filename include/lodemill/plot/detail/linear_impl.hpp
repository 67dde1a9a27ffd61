#pragma once

#include "lodemill/plot/detail/frame.hpp"
#include "lodemill/plot/linear.hpp"

namespace lodemill {

LODEMILL_API std::optional<std::array<Index, 2>> two_features(const LinearModel& model) {
  const Schema& schema = model.schema();
  const auto skips_zero = [](const Hyperplane& plane) { return plane.weights[0] == 0; };
  if (schema.width == 2 && !schema.categorical(0) && !schema.categorical(1)) return {{0, 1}};
  if (schema.width == 3 && schema.sparse && std::ranges::all_of(model.planes(), skips_zero))
    return {{1, 2}};
  return {};
}

LODEMILL_API std::vector<Index> heaviest_inputs(const LinearModel& model, Index most) {
  std::vector<std::pair<double, Index>> sizes;
  for (Index input = 0; input < model.inputs(); ++input) {
    double size = 0;
    for (const auto& plane : model.planes()) size = std::max(size, std::abs(plane.weights[input]));
    if (size > 0) sizes.emplace_back(-size, input);
  }
  std::vector<Index> inputs(std::min(most, std::ssize(sizes)));
  std::ranges::partial_sort(sizes, sizes.begin() + std::ssize(inputs));
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = sizes[i].second;
  return inputs;
}

namespace detail {

/// Draws the decision boundaries, where two classes tie for the highest decision value.
inline void draw_boundary(Svg& svg, const Frame& frame, const LinearModel& model,
                          std::array<Index, 2> features, std::string_view style) {
  std::vector<std::array<double, 3>> planes;  // Coefficients of 1, x and y in `Frame::at`.
  if (model.planes().size() == 1) planes.emplace_back();
  for (const auto& plane : model.planes()) {
    const auto weight = [&](Index i) {
      return features[i] < model.inputs() ? plane.weights[features[i]] : 0;
    };
    const auto value = [&](Point p) { return plane.bias + weight(0) * p.x + weight(1) * p.y; };
    const double origin = value(frame.at(0, 0));
    planes.push_back({origin, value(frame.at(1, 0)) - origin, value(frame.at(0, 1)) - origin});
  }
  using Line = std::array<double, 3>;
  const auto minus = [](Line a, Line b) { return Line{a[0] - b[0], a[1] - b[1], a[2] - b[2]}; };
  for (std::size_t first = 0; first < planes.size(); ++first) {
    for (std::size_t second = 0; second < first; ++second) {
      // The tie is the line start + t * (-up, right). The frame and the other classes bound t.
      const auto [constant, right, up] = minus(planes[first], planes[second]);
      const double norm = right * right + up * up;
      const Point start{-constant * right / norm, -constant * up / norm};
      std::vector<Line> inside = {{0, 1, 0}, {1, -1, 0}, {0, 0, 1}, {1, 0, -1}};
      for (std::size_t other = 0; other < planes.size(); ++other) {
        if (other != first && other != second)
          inside.push_back(minus(planes[first], planes[other]));
      }
      double low = -HUGE_VAL;
      double high = HUGE_VAL;
      for (const Line bound : inside) {
        const double at_start = bound[0] + bound[1] * start.x + bound[2] * start.y;
        const double slope = bound[2] * right - bound[1] * up;
        if (slope > 0) low = std::max(low, -at_start / slope);
        if (slope < 0) high = std::min(high, -at_start / slope);
        if (slope == 0 && at_start < 0) high = -HUGE_VAL;
      }
      const auto point = [&, r = right, u = up](double t) {
        return frame.to_picture(frame.at(start.x - t * u, start.y + t * r));
      };
      if (norm > 0 && low < high) svg.line(std::array{point(low), point(high)}, style);
    }
  }
}

}  // namespace detail

LODEMILL_API std::string plot(const LinearModel& model, const Dataset& rows,
                              std::span<const LinearModel> history) {
  const detail::MaskedTraps masked;
  using detail::concat;
  using detail::Frame;
  const auto features = two_features(model);
  if (!features) detail::fail("only a model of two numeric features has a boundary to draw");
  const Dataset data = conform(rows, model.schema());
  const Classes& classes = model.schema().classes;
  std::vector<detail::Point> points;
  std::vector<std::string_view> colours;
  for (Index row = 0; row < data.rows(); ++row) {
    const detail::Point point{data.x(row, (*features)[0]), data.x(row, (*features)[1])};
    if (!std::isfinite(point.x + point.y)) continue;
    const auto index = data.y.empty() ? std::nullopt : classes.find(data.y[row]);
    points.push_back(point);
    colours.push_back(index ? detail::class_colour(*index) : "#999");
  }
  const Frame frame{points};
  auto svg = Frame::picture();
  for (std::size_t i = 0; i < points.size(); ++i)
    svg.circle(frame.to_picture(points[i]), 2, concat("opacity:0.55;fill:", colours[i]));

  Index line = 0;
  for (; line < std::min<Index>(classes.size(), 12); ++line) {
    Frame::draw_key(svg, line, concat("fill:", detail::class_colour(line)),
                    shorten(classes.names[line], 22));
  }
  const auto draw = [&](const LinearModel& stage, const std::string& style,
                        const std::string& name) {
    detail::draw_boundary(svg, frame, stage, *features, style);
    const auto [x, y] = Frame::legend(++line);
    svg.line(std::array{detail::Point{x, y - 4}, detail::Point{x + 20, y - 4}}, style);
    svg.text({x + 28, y}, name);
  };
  for (Index i = 0; i < std::ssize(history); ++i) {
    const auto opacity = 0.2 + 0.6 * static_cast<double>(i) / static_cast<double>(history.size());
    draw(history[i], concat("stroke:#b00;opacity:", detail::rounded_text(opacity, 2)),
         concat(Index{1} << i, i == 0 ? " subsample" : " subsamples"));
  }
  draw(model, "stroke:black;stroke-width:2", "the model");
  frame.draw_axes(svg, shorten(model.input_name((*features)[0]), 60),
                  shorten(model.input_name((*features)[1]), 60));
  return svg.finish();
}

LODEMILL_API std::string plot(const LinearModel& model) {
  const detail::MaskedTraps masked;
  using detail::Svg;
  constexpr double step = 20;
  const auto inputs = heaviest_inputs(model, 30);
  const auto& names = model.schema().classes.names;
  const bool binary = model.planes().size() == 1;
  Svg svg{900, step * static_cast<double>(inputs.size() + 1)};
  double unit = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto size = [&](const Hyperplane& plane) { return std::abs(plane.weights[inputs[i]]); };
    const auto plane = std::ranges::max_element(model.planes(), {}, size);
    const double weight = plane->weights[inputs[i]];
    const Index index = binary ? Index{weight > 0} : plane - model.planes().begin();
    if (i == 0) unit = 250 / std::abs(weight);
    const double y = step * static_cast<double>(i + 1);
    const auto name = shorten(model.input_name(inputs[i]), 45);
    svg.text({360 - Svg::width_of(name), y}, name);
    svg.box({368, y - 11}, {unit * std::abs(weight), 14},
            detail::concat("fill:", detail::class_colour(index)));
    svg.text(
        {374 + unit * std::abs(weight), y},
        detail::concat(detail::rounded_text(weight, 3),
                       binary || weight > 0 ? " for " : " against ", shorten(names[index], 20)),
        "fill:#555");
  }
  return svg.finish();
}

}  // namespace lodemill
