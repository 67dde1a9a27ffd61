#pragma once

#include "lodemill/io/detail/parse_blocks.hpp"
#include "lodemill/io/read.hpp"

namespace lodemill {

namespace detail {

LODEMILL_API Dataset read_file(const Context& context, const File& file, OpenLoader open,
                               const Schema* schema) {
  return context.collectively([&] {
    const MaskedTraps masked;
    RowFile rows{context, file, open, schema};
    rows.scan(context);
    return parse_blocks(context.ranks(), context.threads(), rows, rows.own_blocks(), schema);
  });
}

LODEMILL_API void read_batches(const Context& context, const File& file, OpenLoader open,
                               const Schema& schema, const BatchVisitor& visit) {
  context.collectively([&] {
    const MaskedTraps masked;
    RowFile rows{context, file, open, &schema};
    rows.scan(context);
    const std::span blocks{rows.map().blocks};
    const Index round = all_reduce<Sum>(context.ranks(), Index{4} * context.threads());
    for (Index first = 0; first < std::ssize(blocks); first += round) {
      const Range all{first, std::min(first + round, std::ssize(blocks))};
      const Range own = share(all, context.size(), context.rank());
      const auto batch =
          parse_blocks({}, context.threads(), rows, blocks.subspan(own.begin, own.size()), &schema);
      context.ranks().check_peers();
      const HostTraps traps;
      visit(batch);
    }
  });
}

}  // namespace detail

LODEMILL_API File spool(const Context& context, File file) {
  file.copy = context.collectively([&] { return detail::Source{context, file}.copy(); });
  return file;
}

}  // namespace lodemill
