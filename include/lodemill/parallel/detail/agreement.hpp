#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/core/observer.hpp"
#include "lodemill/io/model_file.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/parallel/reductions.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill {

/// Stores the model atomically, from the first rank. Collective: when it returns the file is there,
/// and a failure is an `Error` on every rank.
template <Storable Model>
void save(const Context& context, const Model& model, const std::filesystem::path& path) {
  context.collectively([&] {
    if (context.rank() == 0) save(model, path);
  });
}

namespace detail {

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
  ranks.roll_call();
}

/// Every rank's `own`, in rank order. Collective.
inline std::vector<Json> all_gather_json(const Communicator& ranks, const Json& own) {
  const auto texts = all_gather(ranks, packed(own));
  std::vector<Json> all;
  for (const auto text : texts.views()) all.push_back(unpacked({text.data(), text.size()}));
  return all;
}

/// Shows `progress` to this rank's observer, and returns whether any rank's said stop. Collective.
[[nodiscard]] inline bool should_stop(const Communicator& ranks, const Observer& observer,
                                      const Progress& progress) {
  return any_of(ranks, observer(progress) == Verdict::stop);
}

}  // namespace detail
}  // namespace lodemill
