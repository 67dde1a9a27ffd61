#pragma once

#include <limits>

#include "lodemill/linear/model.hpp"
#include "lodemill/plot/detail/bar_chart.hpp"
#include "lodemill/plot/detail/colour_bar.hpp"
#include "lodemill/plot/detail/legend.hpp"

namespace lodemill::detail {

/// The weights of a linear model, times the standard `deviations` of their inputs if there are any.
class WeightChart {
 public:
  WeightChart(const LinearModel& model, std::span<const double> deviations)
      : model_{model}, deviations_{deviations} {}

  /// Up to `most` inputs with a weight, by decreasing largest absolute value over the hyperplanes.
  [[nodiscard]] std::vector<Index> heaviest(Index most) const {
    std::vector<std::pair<double, Index>> sizes;
    for (Index input = 0; input < model_.inputs(); ++input) {
      if (const double size = largest(input); size > 0) sizes.emplace_back(-size, input);
    }
    std::vector<Index> inputs(std::clamp<Index>(most, 0, std::ssize(sizes)));
    std::ranges::partial_sort(sizes, sizes.begin() + std::ssize(inputs));
    for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = sizes[i].second;
    return inputs;
  }

  [[nodiscard]] std::string picture() const {
    if (model_.planes().empty()) fail("the model has not been trained");
    const auto numeric = deviations_.empty() ? few_numeric_inputs() : std::vector<Index>{};
    auto inputs = numeric;
    for (const Index input : heaviest(most_inputs)) {
      if (std::ssize(inputs) < most_inputs && std::ranges::count(numeric, input) == 0)
        inputs.push_back(input);
    }
    // A ranking of weights in different units would be read as one of importance.
    if (deviations_.empty()) std::ranges::sort(inputs);
    Svg svg;
    double y = model_.planes().size() == 1 ? draw_two_classes(svg, inputs) : draw_grid(svg, inputs);
    const auto note = [&](const std::string& text) { svg.text({0, y += 18}, text, note_style); };
    if (std::ssize(inputs) < model_.inputs()) {
      note(concat(inputs.size(), " of ", model_.inputs(), " inputs: ",
                  numeric.empty() ? "the largest in absolute value."
                                  : "all numeric ones, and the largest of the others."));
    }
    if (std::ssize(model_.planes()) > most_classes)
      note(concat("The first ", most_classes, " of ", model_.planes().size(), " classes."));
    if (deviations_.empty())
      note("Weights depend on the inputs' units, and do not show importance.");
    return svg.finish();
  }

 private:
  static constexpr Index most_inputs = 30;
  static constexpr Index most_classes = 40;

  /// The inputs of all numeric features, if the chart has room for them, and else none. Unlike
  /// those of categories, their weights can be small and still matter.
  [[nodiscard]] std::vector<Index> few_numeric_inputs() const {
    std::vector<Index> inputs;
    for (Index feature = 0; feature < model_.schema().width; ++feature) {
      if (model_.schema().categorical(feature)) continue;
      if (std::ssize(inputs) == most_inputs) return {};
      inputs.push_back(model_.preprocessor().one_hot().first_input(feature));
    }
    return inputs;
  }

  [[nodiscard]] double value(const Hyperplane& plane, Index input) const {
    constexpr double limit = std::numeric_limits<double>::max();
    if (deviations_.empty() || plane.weights[input] == 0) return plane.weights[input];
    return std::clamp(plane.weights[input] * deviations_[input], -limit, limit);
  }

  [[nodiscard]] double largest(Index input) const {
    double size = 0;
    for (const auto& plane : model_.planes()) size = std::max(size, std::abs(value(plane, input)));
    return size;
  }

  [[nodiscard]] std::string name(Index input) const {
    return shorten(model_.input_name(input), 45);
  }

  [[nodiscard]] std::string_view quantity() const {
    return deviations_.empty() ? "weight per unit of the input"
                               : "weight × standard deviation of the input";
  }

  /// A bar for each input, in the colour of the class that it favours. Returns the lower edge.
  double draw_two_classes(Svg& svg, std::span<const Index> inputs) const {
    std::vector<Bar> bars;
    for (const Index input : inputs) {
      const double weight = value(model_.planes().front(), input);
      bars.push_back({name(input), weight, class_colour(Index{weight > 0})});
    }
    Legend legend;
    legend.add_classes(Legend::Mark::box, 2, [&](Index i) {
      return concat("favours ", model_.schema().classes.names[i]);
    });
    legend.draw(svg, {0, -24}, Legend::line_height);
    return draw_bars(svg, {0, 0}, bars, quantity());
  }

  /// A heat map with a row for each input and a column for each class. Returns the lower edge.
  double draw_grid(Svg& svg, std::span<const Index> inputs) const {
    const Index classes = std::min(std::ssize(model_.planes()), most_classes);
    const bool has_numbers = classes <= 10;
    const Point cell{has_numbers ? 76.0 : 20.0, 20};
    double limit = 0;
    for (const Index input : inputs) limit = std::max(limit, largest(input));
    const ColourBar colours{orange_to_blue, {-limit, limit}};

    std::vector<std::string> heads;
    for (Index i = 0; i < classes; ++i)
      heads.push_back(shorten(model_.schema().classes.names[i], 24));
    const bool fit = std::ranges::all_of(
        heads, [&](const std::string& head) { return Svg::width_of(head) <= cell.x - 4; });
    for (Index i = 0; i < classes; ++i) {
      svg.text({cell.x * (static_cast<double>(i) + 0.5) + (fit ? 0 : 4), -6}, heads[i],
               {.anchor = fit ? Anchor::middle : Anchor::start, .vertical = !fit});
    }
    double y = 0;
    for (const Index input : inputs) {
      svg.text({-6, y + 14}, name(input), {.anchor = Anchor::end});
      for (Index i = 0; i < classes; ++i) {
        const double weight = value(model_.planes()[i], input);
        const double x = cell.x * static_cast<double>(i);
        svg.box({x, y}, cell, concat("stroke:white;fill:", colours.colour(weight)));
        if (!has_numbers) continue;
        svg.text({x + cell.x / 2, y + 14}, number_label(weight),
                 {.anchor = Anchor::middle,
                  .colour = std::abs(weight) > 0.75 * limit ? "white" : "#222"});
      }
      y += cell.y;
    }
    colours.draw(svg, {0, y + 14}, 228, quantity());
    return y + 62;
  }

  const LinearModel& model_;
  std::span<const double> deviations_;
};

}  // namespace lodemill::detail
