#pragma once

#include <charconv>
#include "lodemill/cluster/write_catalogue.hpp"
#include "lodemill/core/output_file.hpp"
#include "lodemill/io/write.hpp"

namespace lodemill {

namespace detail {

inline void append_catalogue_row(const Catalogue& catalogue, Index row, std::string& text) {
  const auto append = [&](auto value) {
    std::array<char, 32> digits{};
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr) += ',';
  };
  append(catalogue.label(row));
  append(catalogue.sizes[row]);
  append(catalogue.masses[row]);
  for (const double value : catalogue.centres.row(row)) append(value);
  append(catalogue.radii[row]);
  for (const double value : catalogue.extents.row(row)) append(value);
  text.back() = '\n';
}

inline std::string catalogue_header(const Schema& schema) {
  std::string text = "group,size,mass";
  for (Index i = 0; i < schema.width; ++i) text += ',' + csv_field("centre_" + schema.name(i));
  text += ",radius";
  for (Index i = 0; i < schema.width; ++i) text += ',' + csv_field("extent_" + schema.name(i));
  return text + '\n';
}

}  // namespace detail

LODEMILL_API void write_catalogue(const Context& context, const Catalogue& catalogue,
                                  const Schema& schema, const std::filesystem::path& path) {
  context.collectively([&] {
    std::optional<OutputFile> file;
    if (context.rank() == 0) file.emplace(path).write(detail::catalogue_header(schema));
    const Index own = catalogue.divided || context.rank() == 0 ? catalogue.size() : 0;
    const Index total = all_reduce<Sum>(context.ranks(), own);
    // The first rank holds the lines of one round at a time, and puts them in order.
    constexpr Index round = 1 << 14;
    for (Index first = 0, row = 0; first < total; first += round) {
      std::string text;
      for (; row < own && catalogue.label(row) < first + round; ++row)
        detail::append_catalogue_row(catalogue, row, text);
      const auto all = gather(context.ranks(), text);
      std::vector<std::string_view> lines(round);
      for (std::string_view rest{all.all().data(), all.all().size()}; !rest.empty();) {
        Label label = 0;
        std::from_chars(rest.data(), rest.data() + rest.size(), label);
        rest.remove_prefix((lines.at(label - first) = rest.substr(0, rest.find('\n') + 1)).size());
      }
      text.clear();
      for (const auto line : lines) text += line;
      if (file) file->write(text);
    }
    context.ranks().check_peers();
    if (file) file->commit();
  });
}

}  // namespace lodemill
