#pragma once

#include "lodemill/plot/detail/bar_chart.hpp"
#include "lodemill/plot/detail/learning_curve.hpp"
#include "lodemill/plot/ensemble.hpp"

namespace lodemill {

LODEMILL_API std::string plot(const Ensemble& model, std::span<const double> losses,
                              std::span<const double> validation_losses,
                              std::optional<Index> best_epoch) {
  const detail::MaskedTraps masked;
  using detail::concat;
  if (model.parts().base.empty()) detail::fail("the ensemble has not been trained");
  const auto shares = model.importance();
  std::vector<Index> used;
  for (Index feature = 0; feature < std::ssize(shares); ++feature) {
    if (shares[feature] > 0) used.push_back(feature);
  }
  std::ranges::stable_sort(used, std::greater{}, [&](Index feature) { return shares[feature]; });

  std::vector<detail::Bar> bars;
  double widest = 0;
  double rest = 0;
  for (const Index feature : used) {
    if (bars.size() == 24) {
      rest += 100 * shares[feature];
      continue;
    }
    bars.push_back({shorten(model.schema().name(feature), 40), 100 * shares[feature],
                    detail::class_colour(0)});
    widest = std::max(widest, detail::Svg::width_of(bars.back().name));
  }

  detail::Svg svg;
  detail::Point corner = detail::Frame::corner;
  if (!losses.empty()) {
    detail::draw_learning(svg, losses, validation_losses, "round", best_epoch);
    corner.x = svg.extent().x + widest + 30;
  }
  const double bottom =
      detail::draw_bars(svg, corner, bars, "importance (% of the gain of all splits)");
  const std::size_t more = used.size() - bars.size();
  const std::string note = used.empty()
                               ? "No split has a gain."
                               : concat("Not shown: ", more, more == 1 ? " feature" : " features",
                                        " with ", detail::number_label(rest), "% of the gain.");
  if (used.empty() || more > 0) svg.text({corner.x, bottom + 18}, note, detail::note_style);
  return svg.finish();
}

}  // namespace lodemill
