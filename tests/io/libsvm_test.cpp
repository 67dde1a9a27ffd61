#include <lodemill/io/detail/libsvm_check.hpp>

#include <lodemill/io/detail/libsvm.hpp>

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

TEST_CASE(
    "the quick check of libsvm rows passes the usual ones, and none that the parser refuses") {
  lm::Random random{5, 0};
  std::vector<lm::detail::Pair> pairs;
  int missed = 0;
  int wrong = 0;
  for (int trial = 0; trial < 60'000; ++trial) {
    std::string row = "+1";
    for (Index i = random.below(30), column = 0; i > 0; --i) {
      column += 1 + random.below(Index{1} << random.below(16));
      static constexpr std::array values = {"1",     "-0.25",  "5.", "12.3456789012345",
                                            "1e-07", "-3.5E+2"};
      row += lm::detail::concat(' ', column, ':', values[random.below(6)]);
    }
    missed += int{!LODEMILL_KERNEL(has_plain_pairs)(row)};
    for (Index edits = 1 + random.below(2); edits > 0 && row.size() > 3; --edits) {
      const Index place = 3 + random.below(std::ssize(row) - 3);
      row.replace(place, random.below(3), random.below(3), "0199:: .-+eEx"[random.below(13)]);
    }
    if (LODEMILL_KERNEL(has_plain_pairs)(row))
      wrong += int{error_of([&] { lm::detail::parse_libsvm_pairs(row, pairs); }) != "(no error)"};
  }
  CHECK(missed == 0);
  CHECK(wrong == 0);
}
