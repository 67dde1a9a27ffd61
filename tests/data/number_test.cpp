#include <lodemill/core/random.hpp>
#include <lodemill/data/classes.hpp>
#include <lodemill/data/number.hpp>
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
