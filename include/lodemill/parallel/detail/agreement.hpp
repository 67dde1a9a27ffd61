#pragma once

#include <filesystem>

#include "lodemill/core/detail/json.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill::detail {

/// Throws unless every rank gives the same `settings`, an object of names and values. Collective.
inline void require_same(const Communicator& ranks, const Json& settings) {
  if (ranks.size() == 1) return;
  std::string text = packed(settings);
  const Json own = unpacked(text);
  broadcast(ranks, text);
  const Json first = unpacked(text);
  for (auto each = own.begin(); each != own.end(); ++each) {
    if (const std::string& name = each.key(); !first.contains(name) || first[name] != *each) {
      fail("rank ", ranks.rank(), " has another ", name, " than rank 0; all ranks must agree");
    }
  }
  ranks.check_peers();
}

/// Every rank's `own`, in rank order. Collective.
inline std::vector<Json> all_gather_json(const Communicator& ranks, const Json& own) {
  const auto texts = all_gather(ranks, packed(own));
  std::vector<Json> all;
  for (const auto text : texts.views()) all.push_back(unpacked({text.data(), text.size()}));
  return all;
}

}  // namespace lodemill::detail
