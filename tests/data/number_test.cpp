#include <lodemill/core/random.hpp>
#include <lodemill/data/classes.hpp>
#include <lodemill/data/detail/names.hpp>
#include <lodemill/data/detail/number.hpp>
#include <string>

#include "support/support.hpp"

TEST_CASE("short decimals are read exactly as from_chars reads them") {
  lm::Random random{1, 0};
  int wrong = 0;
  for (int trial = 0; trial < 200'000; ++trial) {
    std::string text = random.below(2) == 0 ? "-" : "";
    const Index digits = 1 + random.below(15);
    const Index point = random.below(digits + 2);
    for (Index i = 0; i <= digits; ++i) {
      if (i == point) text += '.';
      if (i < digits) text += static_cast<char>('0' + random.below(10));
    }
    double value = 0;
    const char* const end = text.data() + text.size();
    wrong += int{lm::detail::scan_short_decimal(text.data(), end, value) != end ||
                 value != lm::detail::parse_number(text)};
  }
  CHECK(wrong == 0);
}

TEST_CASE("a number is finite, and all of its text") {
  using lm::detail::parse_number;
  CHECK(parse_number("+.5") == 0.5);
  CHECK(parse_number("1e-999") == 0.0);
  for (const char* text : {"", "+", "+-1", "1e999", "nan", "inf", "3O", "1 ", "0x10"})
    CHECK(!parse_number(text));
}

TEST_CASE("classes do not depend on the order or the spelling of their names") {
  CHECK(lm::Classes::named({"1.0", "10", "-1", "+1", "1"}) ==
        lm::Classes{{"-1", "1", "10"}, {-1, 1, 10}});
  CHECK(lm::Classes::named({"10.5", "2.5"}) == lm::Classes{{"2.5", "10.5"}, {0, 1}});
  CHECK(lm::Classes::named({"yes", "no", "yes"}) == lm::Classes{{"no", "yes"}, {0, 1}});
}

TEST_CASE("Fortran's numbers are read, and words like them are not") {
  using lm::detail::parse_number;
  CHECK(parse_number("-1.5D+02") == -150);
  CHECK(parse_number("1.d3") == 1000);
  CHECK(parse_number("0.25-100") == 0.25e-100);
  CHECK(parse_number("1.0+101") == 1e101);
  for (const char* text : {"3d6", "10-100", "1.5-20", "1.5D", "D+00", "1.0+999", "1.2.3D0"})
    CHECK(!parse_number(text));
}

TEST_CASE("only plain spellings of a whole number are one class") {
  CHECK(lm::Classes::named({"1.10", "1.1"}).names == std::vector<std::string>{"1.1", "1.10"});
  CHECK(lm::Classes::named({"007", "7", "1E2", "100"}).size() == 4);
  CHECK(lm::Classes::named({"9223372036854775809", "9223372036854775810"}).size() == 2);
  CHECK(lm::Classes::named({"1.000000e+00", "-1.000000e+00"}).labels ==
        std::vector<lm::Label>{-1, 1});
  const std::vector<std::string> names = {"1", "007", "7", "True", "a", "A", "9223372036854775809"};
  lm::detail::NameMatcher match{names};
  CHECK(match("1.000000e+00") == 0);
  CHECK(match("+7.0") == 2);
  CHECK(match("TRUE") == 3);
  CHECK(match("A") == 5);
  for (const char* name : {"07", "'a'", "9223372036854775810", "2"}) CHECK(!match(name));
}
