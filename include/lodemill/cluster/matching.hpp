#pragma once

#include "lodemill/data/dataset.hpp"
#include "lodemill/parallel/context.hpp"

namespace lodemill {

/// The group of an earlier step that gave most particles to a `group` of a later one.
struct Progenitor {
  Label group = 0;
  /// The earlier group, or -1 if none of the particles was in one. Ties go to the lower label.
  Label progenitor = -1;
  Index common = 0;  ///< The number of particles that both groups have.
  double share = 0;  ///< `common` as a fraction of the later group's size.

  friend bool operator==(const Progenitor&, const Progenitor&) = default;
};

/// This rank's particles at one step: an identifier and a label for each. Negative labels are
/// noise.
struct Membership {
  std::vector<std::int64_t> identifiers;
  std::vector<Label> labels;

  Membership() = default;

  template <LabelRange Identifiers>
  Membership(const Identifiers& particles, std::vector<Label> groups)
      : Membership{particles, std::identity{}, std::move(groups)} {}

  /// From an array of structs, whose `identifier` is a member such as `&Particle::id`.
  template <class Particles, class Member>
  Membership(const Particles& particles, Member identifier, std::vector<Label> groups)
      : labels{std::move(groups)} {
    for (const auto& particle : particles)
      identifiers.push_back(static_cast<std::int64_t>(std::invoke(identifier, particle)));
  }
};

/// The main progenitor of each group that this rank has a particle of `now`, by rising label.
/// Particles may have changed ranks, vanished or appeared. Throws if two members of groups at one
/// step share an identifier. Collective.
[[nodiscard]] LODEMILL_API std::vector<Progenitor> match_groups(const Context& context,
                                                                const Membership& before,
                                                                const Membership& now);

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/cluster/detail/matching_impl.hpp"
#endif
