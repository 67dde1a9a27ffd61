#pragma once

#include "lodemill/data/conform.hpp"
#include "lodemill/io/detail/read_csv.hpp"
#include "lodemill/io/detail/read_libsvm.hpp"

namespace lodemill::detail {

/// Parses consecutive blocks, and conforms the rows to `schema` unless it is null. Collective.
inline Dataset parse_blocks(const Communicator& ranks, int threads, const RowFile& file,
                            std::span<const Block> blocks, const Schema* schema) {
  const bool csv = file.dialect().format == Format::csv;
  if (!csv) require_libsvm_fits(file.file(), schema);
  Dataset data = csv ? CsvReader{ranks, threads, file, blocks, schema}.read()
                     : LibsvmReader{ranks, threads, file, blocks, schema}.read();
  if (schema == nullptr) return data;
  try {
    return conform(std::move(data), *schema);
  } catch (const Error& error) {
    fail(file.name(), ": ", error.what());
  }
}

}  // namespace lodemill::detail
