#pragma once

#include "lodemill/io/write.hpp"
#include "lodemill/som/model.hpp"

namespace lodemill {
namespace detail {

/// Appends `values` to `text`, `width` to a line, with `ending(line)` before each newline.
template <class Ending>
std::string with_lines(std::string text, std::span<const double> values, Index width,
                       Ending ending) {
  for (Index i = 0; i < std::ssize(values); ++i) {
    append(text, values[i]);
    text += (i + 1) % width == 0 ? concat(ending(i / width), '\n') : " ";
  }
  return text;
}

template <class Ending>
std::string with_codebook(std::string text, const SomModel& model, Ending ending) {
  const RowMatrix codebook = model.codebook();
  return with_lines(std::move(text), std::span(codebook.data(), codebook.rows() * codebook.cols()),
                    codebook.cols(), ending);
}

inline std::string esom_header(const SomModel& model) {
  return concat('%', model.lattice().rows, ' ', model.lattice().columns, '\n');
}

}  // namespace detail

/// The codebook, as a `.wts` file of the ESOM tools.
inline std::string to_esom_weights(const SomModel& model) {
  return detail::with_codebook(detail::concat(detail::esom_header(model), '%', model.width(), '\n'),
                               model, [](Index) { return ""; });
}

/// The U-matrix, as a `.umx` file of the ESOM tools.
inline std::string to_esom_heights(const SomModel& model) {
  return detail::with_lines(detail::esom_header(model), model.u_matrix(), model.lattice().columns,
                            [](Index) { return ""; });
}

/// Each row's best matching unit, as a `.bm` file of the ESOM tools. Skips rows with `no_unit`.
inline std::string to_esom_matches(const SomModel& model, std::span<const Label> units) {
  const Index columns = model.lattice().columns;
  std::string text = detail::concat(detail::esom_header(model), '%',
                                    std::ssize(units) - std::ranges::count(units, no_unit), '\n');
  for (Index row = 0; row < std::ssize(units); ++row) {
    if (units[row] != no_unit)
      text += detail::concat(row, ' ', units[row] / columns, ' ', units[row] % columns, '\n');
  }
  return text;
}

/// The codebook as CSV, with the features' names.
inline std::string to_csv(const SomModel& model) {
  const RowMatrix codebook = model.codebook();
  std::vector<Values> columns;
  for (Index i = 0; i < model.width(); ++i)
    columns.emplace_back(codebook.data() + i, codebook.rows(), codebook.cols());
  const Dataset units{Features{std::move(columns)}, Schema{.columns = model.schema().columns}};
  return csv_header(units) + csv_rows(units);
}

/// The codebook, as a `.cod` file of SOM_PAK. A unit's label follows its values, with `_` for
/// blanks.
inline std::string to_som_pak(const SomModel& model) {
  const Lattice& lattice = model.lattice();
  const auto header = detail::concat(
      model.width(), lattice.hexagonal() ? " hexa " : " rect ", lattice.columns, ' ', lattice.rows,
      model.parts().neighbourhood == Neighbourhood::bubble ? " bubble\n" : " gaussian\n");
  return detail::with_codebook(header, model, [&](Index unit) -> std::string {
    if (model.unit_labels().empty() || model.unit_labels()[unit] == no_label) return "";
    std::string name = printable(model.schema().classes.name(model.unit_labels()[unit]));
    std::ranges::replace(name, ' ', '_');
    return detail::concat(' ', name);
  });
}

}  // namespace lodemill
