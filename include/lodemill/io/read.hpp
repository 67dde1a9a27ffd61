#pragma once

#include "lodemill/data/dataset.hpp"
#include "lodemill/io/read_options.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/policy/detail/erased.hpp"

namespace lodemill {

/// Receives each batch of rows from `for_each_batch`.
using BatchVisitor = std::function<void(const Dataset&)>;

namespace detail {

LODEMILL_API Dataset read_file(const Context& context, const File& file, OpenLoader open,
                               const Schema* schema);
LODEMILL_API std::shared_ptr<class RowSource> open_file_rows(const Context& context,
                                                             const File& file, OpenLoader open,
                                                             const std::filesystem::path& index,
                                                             bool check_all);
LODEMILL_API void read_batches(const Context& context, const File& file, OpenLoader open,
                               const Schema& schema, const BatchVisitor& visit);

}  // namespace detail

/// Returns `file` in a form that can be read repeatedly. A pipe, or a compressed or non-UTF-8 file,
/// is copied to a scratch file in TMPDIR, which lasts as long as the result. Collective.
LODEMILL_API File spool(const Context& context, File file);

/// This rank's share of the rows of a file, or of several, that all ranks can read. Shares are in
/// rank order, and have one schema. Collective; a malformed row is an `Error` on every rank.
template <Loader Policy = Mapped>
Dataset read(const Context& context, const File& file) {
  return detail::read_file(context, file, detail::open_loader<Policy>, nullptr);
}

/// Reads this rank's share of a file for prediction: columns are matched to `schema`, and the
/// labels may be absent or partly missing. Collective.
template <Loader Policy = Mapped>
Dataset read(const Context& context, const File& file, const Schema& schema) {
  return detail::read_file(context, file, detail::open_loader<Policy>, &schema);
}

/// Reads a file for a model to predict, a few megabytes at a time. Every rank's `visit` is called
/// equally often, perhaps with no rows, and may call collectives. The batches of one call follow
/// each other in rank order. Collective.
template <Loader Policy = Mapped>
void for_each_batch(const Context& context, const File& file, const Schema& schema,
                    const BatchVisitor& visit) {
  detail::read_batches(context, file, detail::open_loader<Policy>, schema, visit);
}

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/io/detail/read_impl.hpp"
#endif
