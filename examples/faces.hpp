// Face verification with a self-organising map, after Yasunaga.

#pragma once

#include <algorithm>
#include <functional>
#include <lodemill/core/eigen.hpp>
#include <lodemill/som.hpp>
#include <map>
#include <span>
#include <sstream>
#include <string>
#include <vector>

namespace faces {

namespace lm = lodemill;
using lm::Index;
using Rows = std::vector<Index>;

/// Images of 8 x 8 grey values from 0 to 255, in a CSV file whose first column is the person.
struct Album {
  lm::Dataset all;
  std::map<lm::Label, Rows> rows_of;

  explicit Album(const std::string& path)
      : all{lm::read(lm::Context{}, lm::File{path, {.label = 1}})} {
    for (Index row = 0; row < all.rows(); ++row) rows_of[all.y[row]].push_back(row);
    const auto few = [](const auto& entry) { return entry.second.size() < 6; };
    if (all.x.width() != 64 || rows_of.size() < 10 || std::ranges::any_of(rows_of, few))
      throw lm::Error{path +
                      ": ten or more people are needed, each with six or more images of 64 pixels"};
  }

  [[nodiscard]] lm::Dataset select(const Rows& rows) const {
    Eigen::MatrixXd pixels(rows.size(), 64);
    std::vector<lm::Label> people;
    for (const Index row : rows) {
      for (Index i = 0; i < 64; ++i) pixels(std::ssize(people), i) = all.x(row, i);
      people.push_back(all.y[row]);
    }
    return {std::move(pixels), people, all.schema};
  }
};

/// Who plays which part when one person is enrolled.
struct Cast {
  Rows training;   ///< Five images each of the person and of four others.
  Rows tuning;     ///< Half of the remaining people, to set the limit on.
  Rows strangers;  ///< The rest.
  Rows probes;     ///< The person's other images.

  Cast(const Album& album, lm::Label person, lm::Random random) {
    std::vector<Rows> others;
    for (const auto& [label, rows] : album.rows_of) {
      if (label != person) others.push_back(rows);
    }
    random.shuffle(std::span{others});
    others.insert(others.begin(), album.rows_of.at(person));
    for (std::size_t i = 0; i < others.size(); ++i) {
      Rows& rows = others[i];
      random.shuffle(std::span{rows});
      if (i == 0) probes.assign(rows.begin() + 5, rows.end());
      Rows& part = i < 5 ? training : i % 2 == 1 ? tuning : strangers;
      part.insert(part.end(), rows.begin(), i < 5 ? rows.begin() + 5 : rows.end());
    }
  }
};

/// Trains online in four stages, with radius and rate falling through all, and shows the map after
/// each.
inline lm::SomModel enrol(const lm::Dataset& images,
                          const std::function<void(const lm::SomModel&)>& show) {
  lm::SomOptions options{.map = lm::MapSize{20, 20},
                         .mode = lm::SomMode::online,
                         .epochs = 10,
                         .cooling = lm::Cooling::linear,
                         .start = lm::SomStart::samples};
  lm::SomModel map;
  for (int stage = 0; stage < 4; ++stage, ++options.seed) {
    options.radius = 5 - stage;
    options.final_radius = 4 - stage;
    options.rate = 0.5 - 0.1125 * stage;
    options.final_rate = options.rate - 0.1125;
    map = lm::SelfOrganizingMap<>{options}.fit(lm::Context{{.threads = 1}}, images);
    options.codebook = map.codebook();
    show(map);
  }
  return map;
}

/// For each probe, its distance from its winner if the nearest training image on the map is the
/// person's, and else infinity.
inline std::vector<double> doubts(const lm::SomModel& map, lm::Label person,
                                  const lm::Dataset& probes) {
  std::vector<double> result;
  for (const lm::Match& match : map.match(probes)) {
    std::array<double, 2> nearest{HUGE_VAL, HUGE_VAL};  // Of the others, and of the person.
    for (Index unit = 0; unit < map.lattice().units() && match.best != lm::no_unit; ++unit) {
      double& own = nearest[map.unit_labels()[unit] == person ? 1 : 0];
      if (map.hits()[unit] > 0)
        own = std::min(own, map.lattice().squared_distance(unit, match.best));
    }
    result.push_back(nearest[1] < nearest[0] ? match.distance : HUGE_VAL);
  }
  return result;
}

/// A probe is accepted if its doubt is below this limit, which lets in 3% of the tuning images.
inline double limit_for(const lm::SomModel& map, lm::Label person, const lm::Dataset& tuning) {
  auto values = doubts(map, person, tuning);
  std::ranges::sort(values);
  return values[values.size() * 3 / 100];
}

/// SVG of each image at its winner, with a frame around the person's, in the panel at `left`.
inline std::string draw(const lm::SomModel& map, const lm::Dataset& images, lm::Label person,
                        Index left) {
  std::ostringstream svg;
  const auto square = [&](Index x, Index y, Index side) -> std::ostream& {
    return svg << "<rect x='" << left + x << "' y='" << y << "' width='" << side << "' height='"
               << side << "' fill='";
  };
  square(0, 0, 480) << "#eef'/>\n";
  const auto units = map.predict(images);
  for (Index row = 0; row < images.rows(); ++row) {
    const Index x = units[row] % 20 * 24;
    const Index y = units[row] / 20 * 24;
    for (Index i = 0; i < 64; ++i) {
      const auto grey = std::lround(images.x(row, i));
      square(x + i % 8 * 3, y + i / 8 * 3, 3)
          << "rgb(" << grey << ',' << grey << ',' << grey << ")'/>";
    }
    if (images.y[row] == person) square(x, y, 24) << "none' stroke='#d55e00' stroke-width='2'/>\n";
  }
  return svg.str();
}

}  // namespace faces
