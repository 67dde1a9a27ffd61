#include <lodemill/data/libsvm.hpp>

#include "support/support.hpp"

TEST_CASE("A libsvm value of any length, anywhere in its row, is what from_chars makes of it") {
  std::vector<lm::detail::Pair> pairs;
  for (Index seed = 0; seed < 2000; ++seed) {
    lm::Random random{3, seed};
    const auto digits = [&](Index count) {
      std::string text;
      while (count-- > 0) text += static_cast<char>('0' + random.below(10));
      return text;
    };
    std::string row = "1";
    std::vector<std::pair<Index, double>> expected;
    for (Index column = random.below(9); column < 60'000'000;
         column += 1 + random.below(9 * column + 9)) {
      std::string value = (random.below(2) == 0 ? "-" : "") + digits(1 + random.below(9));
      if (random.below(4) > 0) value += '.' + digits(random.below(10));
      if (random.below(9) == 0) value += "e-3";
      row += lm::detail::concat(' ', column, ':', value);
      expected.emplace_back(column, lm::detail::parse_number(value).value());
    }
    const std::vector<char> exact(row.begin(), row.end());  // So that ASan sees a read past it.
    lm::detail::parse_libsvm_pairs({exact.data(), exact.size()}, pairs);
    CAPTURE(row);
    REQUIRE(std::ranges::equal(pairs, expected, [](auto ours, auto theirs) {
      return ours.column == theirs.first && ours.value == theirs.second;
    }));
  }
}
