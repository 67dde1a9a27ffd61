#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/parallel/reductions.hpp"

namespace lodemill::detail {

/// A value of one of several groups, with its weight in fixed point.
struct GroupedValue {
  std::uint32_t group;
  std::uint32_t weight;
  float value;
};

/// For each group, the least value at or below which lies the fraction `quantile` of its weight on
/// all `ranks`, or 0 if it has none. A radix selection finds it a byte at a time. Collective.
inline std::vector<float> group_quantiles(const Communicator& ranks, std::span<GroupedValue> values,
                                          Index groups, double quantile) {
  const auto ordered = [](std::uint32_t bits) {
    return bits >> 31U != 0 ? ~bits : bits | 1U << 31U;
  };
  const auto key_of = [&](const GroupedValue& each) {
    return ordered(std::bit_cast<std::uint32_t>(each.value));
  };
  std::vector<std::uint32_t> keys(groups);
  // The weight still to pass, among the values that match the key so far.
  std::vector<Index> wanted(groups);
  std::vector<Index> sums(256 * groups);
  for (int shift = 24; shift >= 0; shift -= 8) {
    std::ranges::fill(sums, 0);
    for (const GroupedValue& each : values)
      sums[Index{256} * each.group + (key_of(each) >> shift & 255U)] += each.weight;
    all_reduce<Sum>(ranks, sums);
    for (Index group = 0; group < groups; ++group) {
      const auto own = std::span{sums}.subspan(256 * group, 256);
      if (shift == 24)
        wanted[group] = static_cast<Index>(
            std::ceil(quantile * static_cast<double>(std::reduce(own.begin(), own.end()))));
      std::uint32_t digit = 0;
      while (digit < 255 && own[digit] < wanted[group]) wanted[group] -= own[digit++];
      keys[group] |= digit << shift;
    }
    std::size_t kept = 0;
    for (const GroupedValue each : values) {
      values[kept] = each;
      kept += std::size_t{(key_of(each) ^ keys[each.group]) >> shift == 0};
    }
    values = values.first(kept);
  }
  std::vector<float> found(groups);
  for (Index group = 0; group < groups; ++group) {
    const std::uint32_t key = keys[group];
    if (wanted[group] > 0)
      found[group] = std::bit_cast<float>(key >> 31U != 0 ? key ^ 1U << 31U : ~key);
  }
  return found;
}

}  // namespace lodemill::detail
