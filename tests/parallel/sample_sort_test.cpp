#include <algorithm>
#include <lodemill/parallel/detail/sample_sort.hpp>
#include <vector>

#include "support/support.hpp"

TEST_CASE("the sample sort gives even, sorted runs, also of equal values", "[mpi]") {
  using lm::detail::Keyed;
  const auto context = world(2);
  constexpr Index size = 50'000;
  for (const Index different : {1, 3, 1'000'000}) {
    const auto value_of = [&](Index record) {
      return static_cast<double>(lm::Random{1, record}.below(different));
    };
    // The last rank starts with nothing.
    const Index holders = std::max(1, context.size() - 1);
    const auto own =
        context.rank() < holders ? lm::share({0, size}, holders, context.rank()) : lm::Range{};
    std::vector<Keyed> items;
    for (Index i = own.begin; i < own.end; ++i)
      items.push_back({value_of(i), static_cast<std::uint32_t>(i)});

    lm::detail::SampleSorter sorter{{context.ranks(), {context.size(), 1}}, 2};
    const auto run = sorter.sort(std::vector{std::span{items}});
    CHECK(static_cast<double>(run.size()) == Approx(1.0 * size / context.size()).epsilon(0.15));

    const auto gathered = lm::all_gather(context.ranks(), run);
    const auto all = gathered.all();
    CHECK(std::ranges::is_sorted(all, {}, [](Keyed item) { return item.value; }));
    std::vector<int> seen(size);
    for (const Keyed item : all) seen[item.record] += int{item.value == value_of(item.record)};
    CHECK(std::ranges::count(seen, 1) == size);
  }
}
