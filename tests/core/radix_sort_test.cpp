#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <lodemill/core/detail/radix_sort.hpp>
#include <lodemill/core/random.hpp>
#include <vector>

#include "support/support.hpp"

TEST_CASE("the radix sort agrees with std::sort on any distribution") {
  using Limits = std::numeric_limits<double>;
  lm::Random random{1, 0};
  const auto small_whole = [&] { return static_cast<double>(random.below(5)); };
  const std::vector<std::function<double()>> distributions = {
      [&] { return random.uniform(-1, 1); },
      small_whole,
      [] { return 3.5; },
      [&] { return std::exp(random.uniform(-700, 700)) * (small_whole() - 2); },
      [&] {
        return Limits::max() * (small_whole() - 2) / 2.0 > 0 ? Limits::max()
                                                             : -Limits::max() * random.uniform();
      },
      [&] { return 1 + Limits::epsilon() * small_whole(); },
      [&] { return Limits::denorm_min() * (small_whole() - 2); },
      [&] { return random.below(2) == 0 ? 0.0 : random.uniform(10, 75); },
      [&] { return random.below(1000) == 0 ? 1e300 : random.uniform(); },
      [&] { return random.below(9) == 0 ? Limits::infinity() : random.uniform(); },
      [] { return Limits::infinity(); }};
  for (const auto& draw : distributions) {
    for (const int size : {0, 1, 2, 25, 1000, 200'000}) {
      std::vector<double> values(size);
      std::ranges::generate(values, draw);
      std::vector<lm::detail::Keyed> items(size);
      for (std::uint32_t i = 0; i < values.size(); ++i) items[i] = {values[i], i};
      lm::detail::RadixSorter{size % 3 + 1}.sort(items);

      auto expected = values;
      std::ranges::sort(expected);
      std::vector<bool> seen(size);
      int wrong = 0;
      for (int i = 0; i < size; ++i) {
        wrong += int{items[i].value != expected[i] || values[items[i].record] != expected[i]};
        seen[items[i].record] = true;
      }
      CHECK(wrong == 0);
      CHECK(std::ranges::count(seen, true) == size);
    }
  }
}
