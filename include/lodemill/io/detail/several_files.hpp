#pragma once

#include "lodemill/data/detail/concatenate.hpp"
#include "lodemill/data/detail/merge_schemas.hpp"
#include "lodemill/io/detail/table_file.hpp"

namespace lodemill::detail {

/// Opens each of the files that has rows, and passes it to `use`. Collective.
inline void for_each_table(const Context& context, const File& file, OpenLoader open,
                           const Schema* schema,
                           const std::function<void(std::unique_ptr<TableFile>)>& use) {
  require_same(context.ranks(), {{"number of files", file.more.size()}});
  const bool several = !file.more.empty();
  std::optional<ReadOptions> later;
  for (File& part : file.parts()) {
    // A rank of a simulation that had nothing to write may have left an empty file.
    std::error_code error;
    if (several && !any_of(context.ranks(), !std::filesystem::is_regular_file(part.path, error) ||
                                                !std::filesystem::is_empty(part.path, error)))
      continue;
    if (later) part.options = *later;
    auto table = std::make_unique<TableFile>(context, part, open, schema, several);
    if (table->rows() == 0) continue;
    if (!later) later = several ? table->same_columns(file.options) : file.options;
    use(std::move(table));
  }
  if (!later) fail(file.path.string(), ": neither it nor the files after it have rows");
}

/// Concatenates this rank's rows of each file, under their merged schema.
inline Dataset join_files(std::vector<Dataset> pieces) {
  std::vector<Schema> schemas;
  std::vector<std::string> warnings;
  for (const Dataset& piece : pieces) {
    const auto& fields = schemas.emplace_back(piece.schema).fields;
    if (!fields.empty() && fields.front() == "column 1" && fields != schemas.front().fields)
      fail("the files have different numbers of columns, and no names to match them by");
    for (const std::string& warning : piece.warnings) {
      if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
    }
  }
  const Schema schema = merge_schemas(schemas, "files");
  for (Dataset& piece : pieces) {
    piece = conform(std::move(piece), schema);
    piece.schema = schema;
  }
  // Labels may hardly recur within one small file, and still be classes.
  const bool all_continuous =
      std::ranges::none_of(pieces, [](const Dataset& piece) { return piece.label_error.empty(); });
  const Dataset first = pieces.front();
  Dataset all = concatenate(std::move(pieces));
  all.notes = first.notes;
  all.warnings = std::move(warnings);
  all.label_error = all_continuous ? first.label_error : "";
  return all;
}

/// This rank's share of the rows of all files together. Collective.
inline Dataset read_tables(const Context& context, const File& file, OpenLoader open,
                           const Schema* schema) {
  std::vector<std::unique_ptr<TableFile>> tables;
  Index rows = 0;
  for_each_table(context, file, open, schema, [&](std::unique_ptr<TableFile> table) {
    if (!file.more.empty()) table->close();
    rows += tables.emplace_back(std::move(table))->rows();
  });
  if (tables.size() == 1)
    return tables.front()->read(
        context.ranks(), share({0, tables.front()->pieces()}, context.size(), context.rank()));
  std::vector<Dataset> pieces;
  Range own = share({0, rows}, context.size(), context.rank());
  for (const auto& table : tables) {
    pieces.push_back(table->read(context.ranks(),
                                 {table->pieces_before(own.begin), table->pieces_before(own.end)}));
    own = {own.begin - table->rows(), own.end - table->rows()};
  }
  Dataset all = join_files(std::move(pieces));
  return schema != nullptr ? conform(std::move(all), *schema) : all;
}

}  // namespace lodemill::detail
