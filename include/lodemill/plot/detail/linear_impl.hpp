#pragma once

#include "lodemill/plot/detail/frame.hpp"
#include "lodemill/plot/detail/input_moments.hpp"
#include "lodemill/plot/detail/weight_chart.hpp"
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
  return detail::WeightChart{model, {}}.heaviest(most);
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
        return frame.place(start.x - t * u, start.y + t * r);
      };
      if (norm > 0 && low < high) svg.line(point(low), point(high), style);
    }
  }
}

}  // namespace detail

LODEMILL_API std::string plot(const LinearModel& model, const Dataset& rows,
                              std::span<const LinearModel> history) {
  const detail::MaskedTraps masked;
  using detail::concat;
  using detail::Legend;
  const auto features = two_features(model);
  if (!features) return plot_weights(model, rows);
  const Dataset data = conform(rows, model.schema());
  const Classes& classes = model.schema().classes;
  std::vector<detail::Point> points;
  std::vector<std::string> colours;
  for (Index row = 0; row < data.rows(); ++row) {
    const detail::Point point{data.x(row, (*features)[0]), data.x(row, (*features)[1])};
    if (!std::isfinite(point.x) || !std::isfinite(point.y)) continue;
    const auto index = data.y.empty() ? std::nullopt : classes.find(data.y[row]);
    points.push_back(point);
    colours.push_back(index ? detail::class_colour(*index) : "#999");
  }
  const auto frame = detail::Frame::around(points);
  detail::Svg svg;
  for (std::size_t i = 0; i < points.size(); ++i)
    svg.circle(frame.to_picture(points[i]), 2, concat("opacity:0.55;fill:", colours[i]));

  Legend legend;
  legend.add_classes(Legend::Mark::dot, classes.names);
  const auto draw = [&](const LinearModel& stage, const std::string& style,
                        const std::string& name) {
    detail::draw_boundary(svg, frame, stage, *features, style);
    legend.add(Legend::Mark::line, style, name);
  };
  for (Index i = 0; i < std::ssize(history); ++i) {
    const auto opacity = 0.2 + 0.6 * static_cast<double>(i) / static_cast<double>(history.size());
    draw(history[i], concat("stroke:#b00;opacity:", detail::number_label(opacity, 2)),
         concat(Index{1} << i, i == 0 ? " subsample" : " subsamples"));
  }
  draw(model, "stroke:black;stroke-width:2", "the model");
  frame.draw_axes(svg, model.input_name((*features)[0]), model.input_name((*features)[1]));
  legend.draw(svg, frame.beside(), frame.size.y);
  return svg.finish();
}

LODEMILL_API std::string plot_weights(const LinearModel& model, const Dataset& rows) {
  if (model.planes().empty()) detail::fail("the model has not been trained");
  if (rows.rows() == 0) detail::fail("standardised weights need at least one row");
  detail::InputMoments moments{model};
  moments.add(rows);
  return plot_weights(model, moments.deviations([](std::vector<double>& /*terms*/) {}));
}

LODEMILL_API std::string plot_weights(const LinearModel& model,
                                      std::span<const double> deviations) {
  const detail::MaskedTraps masked;
  if (std::ssize(deviations) != model.inputs() ||
      std::ranges::any_of(deviations, [](double deviation) { return deviation < 0; }))
    detail::fail("each of the ", model.inputs(), " inputs needs a standard deviation of 0 or more");
  return detail::WeightChart{model, deviations}.picture();
}

LODEMILL_API std::string plot(const LinearModel& model) {
  const detail::MaskedTraps masked;
  return detail::WeightChart{model, {}}.picture();
}

}  // namespace lodemill
