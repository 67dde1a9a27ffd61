#pragma once

#include "lodemill/plot/detail/learning_curve.hpp"
#include "lodemill/plot/ensemble.hpp"

namespace lodemill {

LODEMILL_API std::string plot(const Ensemble& model, std::span<const double> losses,
                              std::span<const double> validation_losses) {
  const detail::MaskedTraps masked;
  using detail::Frame;
  if (model.parts().base.empty()) detail::fail("the ensemble has not been trained");
  const auto shares = model.importance();
  std::vector<Index> order(shares.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index feature) { return shares[feature]; });
  order.resize(
      std::min<Index>(24, std::ranges::count_if(shares, [](double share) { return share > 0; })));

  constexpr double step = 22;
  const double bars = 240 + (losses.empty() ? 0 : Frame::corner.x + Frame::side + 200);
  detail::Svg svg{bars + 380, losses.empty() ? 44 + step * static_cast<double>(order.size())
                                             : Frame::corner.y + Frame::side + 50};
  if (!losses.empty()) detail::draw_learning(svg, losses, validation_losses, "round");
  svg.text({bars, 16}, "share of the gain of all splits");
  double y = 18;
  for (const Index feature : order) {
    const std::string name = printable(shorten(model.schema().name(feature), 26));
    const double width = 300 * shares[feature] / shares[order.front()];
    y += step;
    svg.text({bars - 8 - detail::Svg::width_of(name), y}, name);
    svg.box({bars, y - 11}, {width, 14}, detail::concat("fill:", detail::class_colour(0)));
    svg.text({bars + width + 6, y}, detail::rounded_text(100 * shares[feature], 3) + '%',
             "fill:#666");
  }
  return svg.finish();
}

}  // namespace lodemill
