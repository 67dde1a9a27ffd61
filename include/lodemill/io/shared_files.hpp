#pragma once

#include "lodemill/io/model_file.hpp"
#include "lodemill/parallel/context.hpp"

namespace lodemill {

/// Throws if the file at `path` differs between ranks. Ranks without a regular file there are
/// ignored. Reads nothing if all share one file, and else each copy once. Collective.
LODEMILL_API void require_same_file(const Context& context, const std::filesystem::path& path);

/// Stores the model atomically, from the first rank. Collective: when it returns the file is there,
/// and a failure is an `Error` on every rank.
template <Storable Model>
void save(const Context& context, const Model& model, const std::filesystem::path& path) {
  context.collectively([&] {
    if (context.rank() == 0) save(model, path);
  });
}

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/io/detail/shared_files_impl.hpp"
#endif
