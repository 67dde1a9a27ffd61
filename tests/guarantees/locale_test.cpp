#include <locale>

#include "support/methods.hpp"
#include "support/support.hpp"

TEST_CASE("A locale with a decimal comma changes nothing that is read or written") {
  struct Comma : std::numpunct<char> {
    [[nodiscard]] char do_decimal_point() const override { return ','; }
    [[nodiscard]] char do_thousands_sep() const override { return '.'; }
    [[nodiscard]] std::string do_grouping() const override { return "\3"; }
  };
  const auto texts = [] {
    const Folder folder;
    const auto rows = two_clouds({0, 1500});
    const auto path = folder.write("rows.csv", lm::csv_header(rows) + lm::csv_rows(rows));
    const auto tree = lm::DecisionTree<>{}.fit(alone(), path);
    const auto plane = lm::AveragedSvm<>{}.fit(alone(), path);
    return content_of(path) + lm::to_text(tree) + lm::to_rules(tree) + lm::to_graphviz(tree) +
           lm::plot(tree) + lm::to_liblinear(plane) + lm::plot(plane);
  };
  const std::string plain = texts();
  const std::locale usual = std::locale::global({std::locale::classic(), new Comma});
  const std::string under_comma = texts();
  std::locale::global(usual);
  CHECK(under_comma == plain);
}
