#include <array>
#include <lodemill/core/random.hpp>
#include <set>

#include "support/support.hpp"

TEST_CASE("mix is SplitMix64's finaliser") {
  // The first output of SplitMix64 from the state 0.
  CHECK(lm::Random::mix(0x9e3779b97f4a7c15) == 0xe220a8397b1dcdaf);
}

TEST_CASE("streams and seeds give different numbers, and repeat") {
  std::set<std::uint64_t> seen;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    for (Index stream = 0; stream < 30; ++stream) {
      lm::Random random{seed, stream};
      for (int draw = 0; draw < 10; ++draw) seen.insert(random.bits());
    }
  }
  CHECK(seen.size() == 9000);
  CHECK(seen.contains(lm::Random{7, 11}.bits()));
}

TEST_CASE("the first draws of consecutive streams are uniform") {
  std::array<double, 10> counts{};
  for (Index stream = 0; stream < 100'000; ++stream) ++counts.at(lm::Random{1, stream}.below(10));
  double chi_square = 0;
  for (const double count : counts) chi_square += (count - 1e4) * (count - 1e4) / 1e4;
  CHECK(chi_square < 27.9);  // The 99.9th percentile with nine degrees of freedom.
}
