#pragma once

#include "lodemill/plot/bp.hpp"
#include "lodemill/plot/detail/colour_bar.hpp"
#include "lodemill/plot/detail/learning_curve.hpp"

namespace lodemill {
namespace detail {

/// The places of the first neurons of each layer. Column 0 has the inputs.
class NeuronLayout {
 public:
  explicit NeuronLayout(std::span<const Layer> layers) : widths_{layers.front().inputs} {
    for (const Layer& layer : layers) widths_.push_back(layer.outputs);
  }

  [[nodiscard]] Index width(Index column) const { return widths_[column]; }
  [[nodiscard]] Index shown(Index column) const { return std::min(widths_[column], most); }

  /// The distance from the middle of a column to just past the ends of the tallest one.
  [[nodiscard]] double half_height() const {
    return 13 * static_cast<double>(std::min(std::ranges::max(widths_), most)) + 6;
  }

  static double x(Index column) { return 180 * static_cast<double>(column); }
  [[nodiscard]] Point place(Index column, Index neuron) const {
    return {x(column), 13 * static_cast<double>(2 * neuron + 1 - shown(column))};
  }

 private:
  static constexpr Index most = 16;
  std::vector<Index> widths_;
};

/// Draws the weights from `column` to the next one, relative to the largest that is drawn, with the
/// strong ones on top.
inline void draw_connections(Svg& svg, const NeuronLayout& layout, Index column, const Layer& layer,
                             const ColourBar& colours) {
  std::vector<std::tuple<double, Index, Index>> connections;
  for (Index from = 0; from < layout.shown(column); ++from) {
    for (Index to = 0; to < layout.shown(column + 1); ++to)
      connections.emplace_back(std::abs(layer.weight(from, to)), from, to);
  }
  std::ranges::sort(connections);
  for (const auto& [size, from, to] : connections) {
    if (size == 0) continue;
    const double strength = layer.weight(from, to) / std::get<0>(connections.back());
    svg.line(layout.place(column, from), layout.place(column + 1, to),
             concat("stroke:", colours.colour(strength),
                    ";stroke-width:", std::round(5 + 20 * std::abs(strength)) / 10));
  }
}

/// Names the inputs and the outputs, where each has a neuron of its own.
inline void draw_neuron_names(Svg& svg, const NeuronLayout& layout, const Network& model) {
  const Schema& schema = model.schema();
  const OneHot& one_hot = model.parts().preprocessor.one_hot();
  for (Index i = 0; i < layout.shown(0) && one_hot.inputs() == layout.width(0); ++i) {
    const Point place = layout.place(0, i);
    svg.text({place.x - 12, place.y + 4}, shorten(one_hot.name(schema, i), 30),
             {.anchor = Anchor::end});
  }
  const Index last = std::ssize(model.layers());
  const auto& names = schema.targets.empty() ? schema.classes.names : schema.targets;
  for (Index i = 0; i < layout.shown(last) && std::ssize(names) == layout.width(last); ++i) {
    const Point place = layout.place(last, i);
    svg.text({place.x + 12, place.y + 4}, shorten(names[i], 30));
  }
}

}  // namespace detail

LODEMILL_API std::string plot_learning(std::span<const double> losses,
                                       std::span<const double> validation_losses,
                                       std::optional<Index> best_epoch) {
  const detail::MaskedTraps masked;
  detail::Svg svg;
  detail::draw_learning(svg, losses, validation_losses, "epoch", best_epoch);
  return svg.finish();
}

LODEMILL_API std::string plot(const Network& model) {
  const detail::MaskedTraps masked;
  using detail::Anchor;
  using detail::concat;
  using detail::NeuronLayout;
  const auto layers = model.layers();
  if (layers.empty()) detail::fail("the model has not been trained");
  const NeuronLayout layout{layers};
  const detail::ColourBar colours{detail::orange_to_blue, {-1, 1}};
  detail::Svg svg;
  for (Index column = 0; column < std::ssize(layers); ++column)
    detail::draw_connections(svg, layout, column, layers[column], colours);
  for (Index column = 0; column <= std::ssize(layers); ++column) {
    for (Index i = 0; i < layout.shown(column); ++i)
      svg.circle(layout.place(column, i), 6, "fill:white;stroke:#222");
    const Index width = layout.width(column);
    svg.text({NeuronLayout::x(column), -layout.half_height()},
             column == 0 ? concat(width, width == 1 ? " input" : " inputs")
                         : concat(width, ' ', name_of(layers[column - 1].activation)),
             {.anchor = Anchor::middle});
    if (width == layout.shown(column)) continue;
    svg.text({NeuronLayout::x(column), layout.half_height() + 8},
             concat("and ", width - layout.shown(column), " more"),
             {.anchor = Anchor::middle, .colour = detail::note_style.colour});
  }
  detail::draw_neuron_names(svg, layout, model);
  colours.draw(svg, {NeuronLayout::x(std::ssize(layers)) / 2 - 110, layout.half_height() + 26}, 220,
               "weight, relative to the largest drawn in its layer");
  return svg.finish();
}

}  // namespace lodemill
