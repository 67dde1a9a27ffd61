#include <array>
#include <cfenv>
#include <limits>
#include <lodemill/dbscan.hpp>
#include <lodemill/plot/bp.hpp>
#include <lodemill/plot/cluster.hpp>
#include <lodemill/plot/detail/input_moments.hpp>
#include <lodemill/plot/detail/learning_curve.hpp>
#include <lodemill/plot/linear.hpp>
#include <lodemill/plot/som.hpp>
#include <set>
#include <vector>

#include "support/support.hpp"

namespace plot_test {
namespace {

using Texts = std::vector<std::string>;
using lm::detail::Axis;

/// The texts of a picture, in the order of drawing and still escaped.
Texts texts_of(const std::string& svg) {
  Texts texts;
  for (auto end = svg.find("</text>"); end != svg.npos; end = svg.find("</text>", end + 1)) {
    const auto start = svg.rfind('>', end) + 1;
    texts.push_back(svg.substr(start, end - start));
  }
  return texts;
}

bool shows(const std::string& svg, const Texts& run) {
  const Texts texts = texts_of(svg);
  return std::search(texts.begin(), texts.end(), run.begin(), run.end()) != texts.end();
}

/// The value of the first attribute of that name.
double attribute_of(const std::string& svg, const std::string& name) {
  return std::stod(svg.substr(svg.find(' ' + name + "=\"") + name.size() + 3));
}

bool has_finite_coordinates(const std::string& svg) {
  return !contains(svg, "nan") && !contains(svg, "inf");
}

Texts labels_of(const Axis& axis, int intervals) {
  Texts labels;
  for (const auto& tick : axis.ticks(intervals)) labels.push_back(tick.label);
  return labels;
}

lm::LinearModel shop_model() {
  return {{.columns = {{"age"}, {"salary"}, {"town", {"<a>", "b"}}},
           .classes = {{"stays", "leaves"}, {0, 1}},
           .width = 3},
          lm::Loss::hinge,
          {{0, {-0.1, 0.001, 3, 0}}}};
}

}  // namespace

TEST_CASE("numbers in a picture are written as in a paper") {
  using lm::detail::number_label;
  CHECK(number_label(-0.0) == "0");
  CHECK(number_label(0.1 + 0.2, 15) == "0.3");
  CHECK(number_label(-1234.5) == "−1230");
  CHECK(number_label(999.9) == "1000");
  CHECK(number_label(0.000125) == "0.000125");
  CHECK(number_label(4.16e-32) == "4.16×10⁻³²");
  CHECK(number_label(1e6) == "10⁶");
  CHECK(number_label(1700000123.5, 12) == "1700000123.5");
}

TEST_CASE("ticks are round, distinct and within their axis, for any range") {
  CHECK(labels_of({4.16e-32, 0.62}, 4) == Texts{"0", "0.2", "0.4", "0.6"});
  CHECK(labels_of({0, 3, 0, Axis::Scale::integer}, 9) == Texts{"0", "1", "2", "3"});
  CHECK(labels_of({0.008, 0.6, 0, Axis::Scale::logarithmic}, 9) ==
        Texts{"0.01", "0.02", "0.05", "0.1", "0.2", "0.5"});
  CHECK(labels_of({1e-9, 2, 0, Axis::Scale::logarithmic}, 4) ==
        Texts{"10⁻⁹", "10⁻⁶", "10⁻³", "10⁰"});

  const lm::detail::MaskedTraps masked;
  constexpr double most = std::numeric_limits<double>::max();
  const std::vector ends{-most, -1.0, 0.0, 1e-320, 1e-200, 1.0, 1 + 1e-15, 1e9, 1e9 + 0.001, most};
  for (const auto scale : {Axis::Scale::linear, Axis::Scale::logarithmic}) {
    for (const double low : ends) {
      for (const double high : ends) {
        if (high < low || (scale == Axis::Scale::logarithmic && low <= 0)) continue;
        CAPTURE(low, high, scale);
        const Axis axis{low, high, 0.05, scale};
        const auto ticks = lm::detail::ticks_that_fit(axis, 160);
        std::set<std::string> labels;
        for (const auto& tick : ticks) {
          labels.insert(tick.label);
          CHECK(std::abs(axis.fraction(tick.value) - 0.5) < 0.501);
        }
        CHECK(labels.size() == ticks.size());
        CHECK(labels.size() >= 2);
        CHECK(std::abs(axis.fraction(low) - 0.5) < 0.501);
        CHECK(std::abs(axis.fraction(high) - 0.5) < 0.501);
      }
    }
  }
}

TEST_CASE("a learning curve has a logarithmic axis, and marks the epoch that is kept") {
  const std::vector losses{1.0, 0.1, 0.01, 0.001};
  const std::vector held_out{2.0, 0.5, 0.25, 0.75};
  const std::string best = lm::plot_learning(losses, held_out);
  CHECK(shows(best, {"epoch 3, best", "training, 0.01", "validation, 0.25"}));
  CHECK(shows(best, {"0.001", "0.01", "0.1", "1", "loss (log scale)"}));
  CHECK(shows(lm::plot_learning(losses, held_out, 2),
              {"epoch 2, kept", "training, 0.1", "validation, 0.5"}));

  // Halfway between 1 and 0.01 lies 0.1, and the frame spans the heights from 20 to 340.
  CHECK(attribute_of(lm::plot_learning(std::span{losses}.first(3), {}, 2), "cy") == 180);

  std::vector<double> long_run(100'000, 1);
  long_run[54'321] = 7;
  const auto curve = lm::detail::loss_curve(long_run);
  CHECK(curve.size() < 1100);
  CHECK(curve.back().x == 100'000);
  CHECK(std::ranges::max(curve, {}, &lm::detail::Point::y).x == 54'322);
}

TEST_CASE("a learning curve takes any losses, and raises no floating-point trap") {
  for (const auto& losses : std::vector<std::vector<double>>{
           {}, {0}, {3}, {1, 0}, {-1, 1}, {1, HUGE_VAL, lm::missing_value}, {1e-320, 1e308}}) {
    for (const Index kept : {-1, 0, 1, 2, 9}) {
      std::feclearexcept(FE_ALL_EXCEPT);
      feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
      const std::string svg = lm::plot_learning(losses, losses, kept);
      fedisableexcept(FE_ALL_EXCEPT);
      CHECK(has_finite_coordinates(svg));
    }
  }
}

TEST_CASE("weights are ranked by their effect, and those of a bare model are not ranked") {
  // The standard deviations are 10 without the missing age, 5,000, and 0.5 for either town.
  const lm::Dataset rows{lm::columns(std::vector{30.0, 50.0, lm::missing_value, lm::missing_value},
                                     std::vector{1e12, 1e12, 1e12 + 1e4, 1e12 + 1e4},
                                     std::vector{0.0, 1.0, 0.0, 1.0})};
  const auto model = shop_model();
  const std::string standardised = lm::plot_weights(model, rows);
  CHECK(shows(standardised, {"salary", "5", "town = &lt;a&gt;", "1.5", "age", "−1"}));
  CHECK(lm::plot(model, rows) == standardised);
  CHECK(lm::plot_weights(model, std::array{10.0, 5000.0, 0.5, 0.5}) == standardised);

  const std::string bare = lm::plot(model);
  CHECK(shows(bare, {"age", "−0.1", "salary", "0.001", "town = &lt;a&gt;", "3"}));
  CHECK(contains(bare, "do not show importance"));
  CHECK_ERROR("each of the 4 inputs", lm::plot_weights(model, std::array{1.0}));
  CHECK_ERROR("at least one row", lm::plot_weights(model, lm::Dataset{}));
  CHECK_ERROR("not been trained", lm::plot(lm::LinearModel{}));
}

TEST_CASE("the deviations of sparse rows count the absent zeros, over all batches") {
  const lm::LinearModel model{{.classes = {{"a", "b"}, {0, 1}}, .width = 3, .sparse = true},
                              lm::Loss::hinge,
                              {{0, {1, 1, 1}}}};
  lm::detail::InputMoments moments{model};
  // The columns are {4, 0, 4, 0}, {0, 0, 0, 0} and {1, 3, 5, 7}. The model has no column 8.
  moments.add(lm::Dataset{{{{0, 2, 3}, {0, 2, 2}, std::vector{4.0, 1.0, 3.0}}, 3}});
  moments.add(lm::Dataset{{{{0, 2, 4}, {0, 2, 2, 8}, std::vector{4.0, 5.0, 7.0, 9.0}}, 9}});
  const auto deviations = moments.deviations([](std::vector<double>& /*terms*/) {});
  CHECK(deviations[0] == Approx(2));
  CHECK(deviations[1] == 0);
  CHECK(deviations[2] == Approx(std::sqrt(5)));
}

TEST_CASE("more than two classes get each of their weights, and a colour bar") {
  const lm::LinearModel model{{.classes = {{"a", "b", "c"}, {0, 1, 2}}, .width = 1},
                              lm::Loss::hinge,
                              {{0, {1}}, {0, {0}}, {0, {-2}}}};
  CHECK(shows(lm::plot_weights(model, std::array{2.0}),
              {"a", "b", "c", "x0", "2", "0", "−4", "−4", "−2", "0", "2", "4"}));
}

TEST_CASE("each cluster has its own colour, and the legend says how many it leaves out") {
  std::set<std::string> colours;
  for (Index i = 0; i < 1000; ++i) colours.insert(lm::detail::class_colour(i));
  CHECK(colours.size() == 1000);

  std::vector<double> x;
  std::vector<double> y;
  for (int row = 0; row < 80; ++row) {
    const int cluster = row / 2;
    x.push_back(10 * (cluster % 5) + row % 2);
    y.push_back(10 * (cluster % 8));
  }
  const std::string svg =
      lm::plot(lm::Dbscan<>{{.radius = 2, .min_points = 1}}.fit(alone(), lm::columns(x, y)));
  CHECK(shows(svg, {"24: 2 rows", "and 15 more"}));
  CHECK(shows(svg, {"37", "38", "39"}));
  CHECK(!shows(svg, {"noise"}));
}

TEST_CASE("the canvas of a SOM has the map's shape, and its colour bars the data's units") {
  const auto map_of = [](Index rows, Index columns) {
    lm::SomParts parts{.preprocessor = lm::Preprocessor{{.width = 2}, lm::Standardization::none(2)},
                       .lattice = {rows, columns}};
    for (Index unit = 0; unit < rows * columns; ++unit) {
      parts.units.push_back(unit == 0 ? 4.16e-32 : static_cast<double>(unit));
      parts.units.push_back(5);
      parts.hits.push_back(unit % 3);
    }
    return lm::SomModel{std::move(parts)};
  };
  const auto aspect = [](const std::string& svg) {
    CHECK(has_finite_coordinates(svg));
    return attribute_of(svg, "width") / attribute_of(svg, "height");
  };
  CHECK(aspect(lm::plot(map_of(4, 40))) > 4);
  CHECK(aspect(lm::plot(map_of(40, 4))) < 0.5);
  CHECK(shows(lm::plot(map_of(1, 300)), {"Each cell pools 1 × 3 units."}));
  const std::string planes = lm::plot_planes(map_of(4, 4));
  CHECK(has_finite_coordinates(planes));
  CHECK(shows(planes, {"x0", "0", "5", "10", "15", "x1"}));
}

}  // namespace plot_test
