#pragma once

#include "lodemill/plot/bp.hpp"
#include "lodemill/plot/detail/learning_curve.hpp"

namespace lodemill {

LODEMILL_API std::string plot_learning(std::span<const double> losses,
                                       std::span<const double> validation_losses) {
  const detail::MaskedTraps masked;
  auto svg = detail::Frame::picture();
  detail::draw_learning(svg, losses, validation_losses, "epoch");
  return svg.finish();
}

LODEMILL_API std::string plot(const Network& model) {
  const detail::MaskedTraps masked;
  using detail::concat;
  constexpr Index most = 16;
  const auto layers = model.layers();
  if (layers.empty()) detail::fail("the model has not been trained");
  const auto place = [&](Index column, Index neuron, Index width) {
    return detail::Point{90 + 200 * static_cast<double>(column),
                         285 + 15 * static_cast<double>(2 * neuron + 1 - std::min(width, most))};
  };
  detail::Svg svg{180 + 200 * static_cast<double>(layers.size()), 540};
  const auto draw_neurons = [&](Index column, Index width, const std::string& name) {
    for (Index i = 0; i < std::min(width, most); ++i)
      svg.circle(place(column, i, width), 7, "fill:white;stroke:#222");
    svg.text({place(column, 0, 0).x - detail::Svg::width_of(name) / 2, 24}, name);
  };
  for (Index column = 0; column < std::ssize(layers); ++column) {
    const Layer& layer = layers[column];
    const auto [least, greatest] = std::ranges::minmax(layer.weights);
    for (Index from = 0; from < std::min(layer.inputs, most); ++from) {
      for (Index to = 0; to < std::min(layer.outputs, most); ++to) {
        const double strength = layer.weight(from, to) / std::max({-least, greatest, 1e-300});
        svg.line(
            std::array{place(column, from, layer.inputs), place(column + 1, to, layer.outputs)},
            concat("stroke:", detail::class_colour(strength < 0 ? 1 : 0),
                   ";stroke-width:", std::round(300 * std::abs(strength)) / 100));
      }
    }
  }
  draw_neurons(0, layers.front().inputs, concat(layers.front().inputs, " inputs"));
  for (Index i = 0; i < std::ssize(layers); ++i)
    draw_neurons(i + 1, layers[i].outputs,
                 concat(layers[i].outputs, ' ', name_of(layers[i].activation)));
  return svg.finish();
}

}  // namespace lodemill
