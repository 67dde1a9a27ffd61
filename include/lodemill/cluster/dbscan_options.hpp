#pragma once

#include "lodemill/cluster/options.hpp"

namespace lodemill {

/// The options of `Dbscan`. The `radius` must be set.
struct DbscanOptions {
  LODEMILL_FIELD(
      std::optional<double>, radius,
      "The distance up to which points are neighbours, or the linking length; it must be set") = {};
  LODEMILL_FIELD(
      Index, min_points,
      "The neighbours that make a core point, itself included; 1 is friends-of-friends") = 5;
  LODEMILL_FIELD(Index, min_size, "The minimum number of rows in a group") = 1;
  LODEMILL_FIELD(std::vector<double>, periodic,
                 "The length of a periodic box, for all columns or for each, with 0 for an open "
                 "one; by default none") = {};

  void check() const {
    if (!(radius >= 1e-100 && radius <= 1e100))
      detail::fail("`radius` must be set, from 1e-100 to 1e100");
    if (min_points < 1) detail::fail("`min_points` must be at least 1");
    if (min_size < 1) detail::fail("`min_size` must be at least 1");
    detail::check_periodic(periodic);
  }
};

/// The report of `Dbscan`, with the labels of this rank's rows and the catalogue of the groups.
struct DbscanReport : Report {
  using Base = Report;
  /// The group of each of this rank's rows: from 0 for the largest, or `noise`.
  std::vector<Label> labels = {};
  std::vector<bool> core = {};  ///< Whether each of this rank's rows is a core point.
  Catalogue catalogue = {};
  LODEMILL_FIELD(Index, clusters, "The number of groups") = 0;
  LODEMILL_FIELD(Index, dropped_clusters, "The number of groups below `min_size`") = 0;
  LODEMILL_FIELD(Index, noise_rows, "The number of rows in no group") = 0;
  LODEMILL_FIELD(Index, core_rows, "The number of core points") = 0;
  LODEMILL_FIELD(bool, redistributed,
                 "Whether the ranks' shares were not compact, and so were moved") = false;
  LODEMILL_FIELD(Index, ghosts, "The number of other ranks' points that this rank received") = 0;
  LODEMILL_FIELD(double, search_seconds, "The time to link this rank's points") = 0;
  LODEMILL_FIELD(double, catalogue_seconds, "The time to number and measure the groups") = 0;
};

}  // namespace lodemill
