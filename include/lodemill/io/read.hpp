#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "lodemill/data/dataset.hpp"
#include "lodemill/data/detail/conform.hpp"
#include "lodemill/io/detail/read_csv.hpp"
#include "lodemill/io/detail/read_libsvm.hpp"
#include "lodemill/io/detail/row_file.hpp"
#include "lodemill/io/read_options.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/policy/loader.hpp"

namespace lodemill {

using BatchVisitor = std::function<void(const Dataset&)>;

namespace detail {

/// The rows of consecutive blocks, in the terms of `schema` if that is not null. Collective.
inline Dataset parse_blocks(const Communicator& ranks, int threads, const RowFile& file,
                            std::span<const Block> blocks, const Schema* schema) {
  const bool csv = file.dialect().format == Format::csv;
  if (!csv) require_libsvm_fits(file.file(), schema);
  Dataset data = csv ? CsvReader{ranks, threads, file, blocks, schema}.read()
                     : LibsvmReader{ranks, threads, file, blocks, schema != nullptr}.read();
  if (schema == nullptr) return data;
  try {
    return conform(std::move(data), *schema);
  } catch (const Error& error) {
    fail(file.name(), ": ", error.what());
  }
}

inline Dataset read_file(const Context& context, const File& file, OpenLoader open,
                         const Schema* schema) {
  return context.collectively([&] {
    const detail::MaskedTraps masked;
    RowFile rows{context, file, open, schema};
    rows.scan(context);
    return parse_blocks(context.ranks(), context.threads(), rows, rows.own_blocks(), schema);
  });
}

inline void read_batches(const Context& context, const File& file, OpenLoader open,
                         const Schema& schema, const BatchVisitor& visit) {
  context.collectively([&] {
    const detail::MaskedTraps masked;
    RowFile rows{context, file, open, &schema};
    rows.scan(context);
    const std::span blocks{rows.map().blocks};
    const Index round = all_reduce<Sum>(context.ranks(), Index{4} * context.threads());
    for (Index first = 0; first < std::ssize(blocks); first += round) {
      const Range all{first, std::min(first + round, std::ssize(blocks))};
      const Range own = share(all, context.size(), context.rank());
      const auto batch =
          parse_blocks({}, context.threads(), rows, blocks.subspan(own.begin, own.size()), &schema);
      context.ranks().roll_call();
      const HostTraps traps;
      visit(batch);
    }
  });
}

}  // namespace detail

/// `file`, ready to be read more than once. A pipe, a compressed file or one in another encoding is
/// copied to a scratch file in TMPDIR, which lasts as long as the result. Collective.
inline File spool(const Context& context, File file) {
  file.copy = context.collectively([&] { return detail::Source{context, file}.copy(); });
  return file;
}

/// This rank's share of the rows of a CSV or libsvm file that all ranks can read. Shares are in
/// rank order, and have one schema. Collective; a malformed row is an `Error` on every rank.
template <Loader Policy = Mapped>
Dataset read(const Context& context, const File& file) {
  return detail::read_file(context, file, detail::open_loader<Policy>, nullptr);
}

/// The same for a model to predict: columns are found as `schema` names them, and the label column
/// may be absent or have gaps.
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
