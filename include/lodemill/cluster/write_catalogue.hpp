#pragma once

#include <filesystem>
#include "lodemill/cluster/catalogue.hpp"
#include "lodemill/data/schema.hpp"
#include "lodemill/parallel/context.hpp"

namespace lodemill {

/// Writes all ranks' groups as CSV from the first rank, with the column names of `schema`.
/// Collective.
LODEMILL_API void write_catalogue(const Context& context, const Catalogue& catalogue,
                                  const Schema& schema, const std::filesystem::path& path);

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/cluster/detail/catalogue_impl.hpp"
#endif
