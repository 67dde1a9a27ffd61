#pragma once

#include "lodemill/data/classes.hpp"
#include "lodemill/data/row_matrix.hpp"

namespace lodemill {

/// The size, mass, centre and extent of each cluster, in the order of the labels. Under a
/// `Distributed` table, a rank has only the groups whose first row it holds.
struct Catalogue {
  std::vector<Index> sizes = {};    ///< The number of rows.
  std::vector<double> masses = {};  ///< The sum of the rows' weights.
  RowMatrix centres = {};           ///< The centre of mass, within a periodic box.
  std::vector<double> radii = {};   ///< The mass-weighted RMS distance from the centre.
  RowMatrix extents = {};           ///< The sides of the bounding box.
  std::vector<Label> labels = {};   ///< Empty if every rank has all groups; see `label`.
  bool divided = false;             ///< Whether each rank has only its own groups.

  [[nodiscard]] Index size() const { return std::ssize(sizes); }
  [[nodiscard]] Label label(Index row) const { return divided ? labels[row] : row; }

  friend bool operator==(const Catalogue&, const Catalogue&) = default;
};

}  // namespace lodemill
