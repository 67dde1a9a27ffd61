#pragma once

#include "lodemill/plot/detail/legend.hpp"
#include "lodemill/plot/detail/map_cells.hpp"
#include "lodemill/plot/som.hpp"

namespace lodemill {
namespace detail {

/// Draws a dot for the hits of each cell, in the colour of the label of its most hit unit. Returns
/// the hits of the largest dot.
inline Index draw_hits(Svg& svg, const MapCells& cells, const SomModel& model) {
  const Classes& classes = model.schema().classes;
  std::vector<Index> hits(cells.count());
  std::vector<Index> most_hit_units(cells.count(), no_unit);
  for (Index unit = 0; unit < model.lattice().units(); ++unit) {
    hits[cells.cell_of(unit)] += model.hits()[unit];
    Index& most_hit = most_hit_units[cells.cell_of(unit)];
    if (most_hit == no_unit || model.hits()[unit] > model.hits()[most_hit]) most_hit = unit;
  }
  const Index most = std::ranges::max(hits);
  for (Index cell = 0; cell < cells.count(); ++cell) {
    if (hits[cell] == 0) continue;
    const bool has_labels = !model.unit_labels().empty();
    const Label label = has_labels ? model.unit_labels()[most_hit_units[cell]] : no_label;
    const std::string colour = label != no_label ? class_colour(classes.index(label))
                               : has_labels      ? "#999"
                                                 : class_colour(5);
    const Point centre = cells.centre({}, cell);
    const double share = static_cast<double>(hits[cell]) / static_cast<double>(most);
    svg.circle(centre, cells.size() * std::max(0.08, 0.44 * std::sqrt(share)),
               concat("stroke:white;stroke-width:.5;fill:", colour));
    if (label == no_label || classes.size() <= distinct_colours) continue;
    if (const auto& name = classes.name(label); Svg::width_of(name) + 2 <= cells.size())
      svg.text({centre.x, centre.y + 4}, name, {.anchor = Anchor::middle, .halo = true});
  }
  return most;
}

}  // namespace detail

LODEMILL_API std::string plot(const SomModel& model) {
  const detail::MaskedTraps masked;
  using detail::Legend;
  if (model.hits().empty()) detail::fail("the model has not been trained");
  const detail::MapCells cells{model.lattice(), {720, 540}, 100};
  const detail::Point extent = cells.extent();
  const auto heights = model.u_matrix();
  detail::Svg svg;
  const auto colours =
      cells.shade(svg, {}, detail::greys, [&](Index unit) { return heights[unit]; });
  const Index most = detail::draw_hits(svg, cells, model);

  constexpr double bar_length = 240;
  colours.draw(svg, {8, extent.y + 14}, bar_length, "mean distance to neighbouring units");
  const detail::Point notes = extent.x > 2 * bar_length
                                  ? detail::Point{bar_length + 44, extent.y + 24}
                                  : detail::Point{8, extent.y + 82};
  svg.text(notes, detail::concat("A dot's area shows its hits, up to ", most, '.'),
           detail::note_style);
  svg.text({notes.x, notes.y + 18}, cells.pooling_note(), detail::note_style);

  Legend legend;
  if (!model.unit_labels().empty())
    legend.add_classes(Legend::Mark::dot, model.schema().classes.names);
  legend.draw(svg, {extent.x + 14, 0}, extent.y + (extent.x > 2 * bar_length ? 60 : 10));
  return svg.finish();
}

LODEMILL_API std::string plot_planes(const SomModel& model) {
  const detail::MaskedTraps masked;
  if (model.hits().empty()) detail::fail("the model has not been trained");
  const Index planes = std::min<Index>(model.width(), 64);
  const bool is_wide = model.lattice().columns > 2 * model.lattice().rows;
  const detail::MapCells cells{model.lattice(), {is_wide ? 360.0 : 200.0, 200}, 40};
  const double width = std::max(cells.extent().x, 160.0);
  const detail::Point step{width + 44, cells.extent().y + 70};
  // The fewest columns that make the whole about as wide as it is high.
  const Index down = ceil_div(
      planes,
      static_cast<Index>(std::ceil(std::sqrt(static_cast<double>(planes) * step.y / step.x))));
  const Index across = ceil_div(planes, down);

  const RowMatrix codebook = model.codebook();
  detail::Svg svg;
  for (Index plane = 0; plane < planes; ++plane) {
    const Index row = plane / across;
    const detail::Point corner{step.x * static_cast<double>(plane % across),
                               step.y * static_cast<double>(row)};
    svg.text({corner.x, corner.y - 7}, shorten(model.schema().name(plane), 24));
    cells.shade(svg, corner, detail::viridis, [&](Index unit) { return codebook(unit, plane); })
        .draw(svg, {corner.x, corner.y + cells.extent().y + 7}, width, "");
  }
  svg.text({0, svg.extent().y + 20}, cells.pooling_note(), detail::note_style);
  if (planes < model.width()) {
    svg.text({0, svg.extent().y + 20},
             detail::concat("The first ", planes, " of ", model.width(), " features."),
             detail::note_style);
  }
  return svg.finish();
}

}  // namespace lodemill
