#pragma once

#include <CLI/CLI.hpp>
#include <lodemill/core/detail/json.hpp>
#include <lodemill/parallel/transfers.hpp>
#include <set>
#include <string>

#include "job.hpp"

namespace cli {

/// What of a parsed call must be the same on all ranks: the command, and each option's words.
inline lm::Json shared_part(const CLI::App& command) {
  // A rank's resources are its own, and the contents of inputs are compared when they are read.
  static const std::set<std::string> own = {"--threads",  "--device",      "--scratch",
                                            "--cache-mb", "--packet-size", "--mpi"};
  static const std::set<std::string> own_value = {"DATA",    "MODEL",      "--test",
                                                  "--start", "--codebook", "--memory-limit"};
  lm::Json call = {{"command", command.get_name()}};
  for (const CLI::Option* option : command.get_options()) {
    const std::string name = option->get_name();
    if (option->count() > 0 && !own.contains(name))
      call[name] = own_value.contains(name) ? lm::Json(true) : lm::Json(option->results());
  }
  return call;
}

/// Throws a `WrongCall` on all ranks if any rank's `call` has an "error", or differs from the first
/// rank's. Ranks that went separate ways would wait for each other for ever. Collective.
inline void require_one_call(const lm::Communicator& ranks, const lm::Json& call) {
  const auto texts =
      lm::all_gather(ranks, call.dump(-1, ' ', false, lm::Json::error_handler_t::replace));
  const auto call_of = [&](int rank) {
    return lm::Json::parse(texts[rank].begin(), texts[rank].end());
  };
  lm::Json first = call_of(0);
  if (first.contains("error")) throw WrongCall{first["error"].get<std::string>()};
  for (int rank = 1; rank < ranks.size(); ++rank) {
    if (std::ranges::equal(texts[rank], texts[0])) continue;
    lm::Json other = call_of(rank);
    const std::string who = "rank " + std::to_string(rank);
    if (other.contains("error")) throw WrongCall{who + ": " + other["error"].get<std::string>()};
    const std::string name =
        other["command"] != first["command"]
            ? "the command"
            : lm::Json::diff(first, other)[0]["path"].get<std::string>().substr(1);
    throw WrongCall{who + " and rank 0 differ in " + name.substr(0, name.find('/')) +
                    "; all ranks must agree"};
  }
}

}  // namespace cli
