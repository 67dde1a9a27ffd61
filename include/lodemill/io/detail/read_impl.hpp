#pragma once

#include "lodemill/io/detail/several_files.hpp"
#include "lodemill/io/read.hpp"

namespace lodemill {

namespace detail {

LODEMILL_API Dataset read_file(const Context& context, const File& file, OpenLoader open,
                               const Schema* schema) {
  return context.collectively([&] {
    const MaskedTraps masked;
    return read_tables(context, file, open, schema);
  });
}

LODEMILL_API void read_batches(const Context& context, const File& file, OpenLoader open,
                               const Schema& schema, const BatchVisitor& visit) {
  context.collectively([&] {
    const MaskedTraps masked;
    const Index blocks = all_reduce<Sum>(context.ranks(), Index{4} * context.threads());
    for_each_table(context, file, open, &schema, [&](const std::unique_ptr<TableFile>& table) {
      const Index round = blocks * table->pieces_per_block();
      for (Index first = 0; first < table->pieces(); first += round) {
        const Range all{first, std::min(first + round, table->pieces())};
        const Dataset batch = table->read({}, share(all, context.size(), context.rank()));
        context.ranks().check_peers();
        const HostTraps traps;
        visit(batch);
      }
    });
  });
}

}  // namespace detail

LODEMILL_API File spool(const Context& context, File file) {
  if (!file.is_one_text()) return file;
  file.copy = context.collectively([&] { return detail::Source{context, file}.copy(); });
  return file;
}

}  // namespace lodemill
