// Verifies faces with a self-organising map. `faces::Album` describes the file.
//
//     example-faces FILE               measures the error rates, with each person enrolled in turn
//     example-faces FILE PERSON ROW    enrols a person in face.json, draws the map in face.svg as
//                                      it organises, and verifies the image in a row, from 1

#include "faces.hpp"

#include <cstdlib>
#include <iostream>

namespace lm = lodemill;

static void verify(const faces::Album& album, lm::Label person, lm::Index row) {
  if (!album.rows_of.contains(person) || row < 1 || row > album.all.rows())
    throw lm::Error{"there is no such person or row"};
  const faces::Cast cast{album, person, {lm::default_seed, person}};
  const lm::Dataset images = album.select(cast.training);
  std::string svg =
      "<svg xmlns='http://www.w3.org/2000/svg' width='1980' height='480' "
      "shape-rendering='crispEdges'>\n";
  lm::Index stage = 0;
  lm::save(faces::enrol(images,
                        [&](const lm::SomModel& map) {
                          svg += faces::draw(map, images, person, 500 * stage++);
                        }),
           "face.json");
  lm::write_file("face.svg", svg + "</svg>\n");

  const auto map = lm::load<lm::SomModel>("face.json");
  const double limit = faces::limit_for(map, person, album.select(cast.tuning));
  const bool accepted = faces::doubts(map, person, album.select({row - 1})).front() < limit;
  std::cout << "Row " << row << " is " << (accepted ? "accepted" : "refused") << " as person "
            << person << ".\n";
}

static void measure(const faces::Album& album) {
  constexpr int splits = 5;
  const double weight = 100.0 / splits / static_cast<double>(album.rows_of.size());
  double false_accepts = 0;
  double false_rejects = 0;
  for (std::uint64_t split = 1; split <= splits; ++split) {
    for (const auto& entry : album.rows_of) {
      const lm::Label person = entry.first;
      const faces::Cast cast{album, person, {split, person}};
      const auto map = faces::enrol(album.select(cast.training), [](const lm::SomModel&) {});
      const double limit = faces::limit_for(map, person, album.select(cast.tuning));
      const auto share_accepted = [&](const faces::Rows& rows) {
        const auto doubts = faces::doubts(map, person, album.select(rows));
        return static_cast<double>(
                   std::ranges::count_if(doubts, [&](double doubt) { return doubt < limit; })) /
               static_cast<double>(rows.size());
      };
      false_accepts += weight * share_accepted(cast.strangers);
      false_rejects += weight * (1 - share_accepted(cast.probes));
    }
  }
  std::cout << "False accepts: " << false_accepts << "%\nFalse rejects: " << false_rejects << "%\n";
}

int main(int count, char** arguments) try {
  if (count != 2 && count != 4) throw lm::Error{"Usage: example-faces FILE [PERSON ROW]"};
  const faces::Album album{arguments[1]};
  count == 2 ? measure(album) : verify(album, std::atol(arguments[2]), std::atol(arguments[3]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
