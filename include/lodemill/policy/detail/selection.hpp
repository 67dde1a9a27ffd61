#pragma once

#include <boost/mp11/algorithm.hpp>
#include <boost/mp11/list.hpp>
#include <boost/mp11/set.hpp>

#include "lodemill/core/config.hpp"

namespace lodemill::detail {

namespace mp = boost::mp11;

/// The policy of the same kind as `Given` among `Defaults`, or void.
template <class Given, class... Defaults>
using DefaultLike = mp::mp_front<mp::mp_push_back<
    mp::mp_remove<mp::mp_list<mp::mp_if<mp::mp_similar<Given, Defaults>, Defaults, void>...>, void>,
    void>>;

template <class Defaults, class... Given>
struct PolicySet;

/// The policies of a trainer: those given, in any order, and the defaults for the other kinds.
template <class... Defaults, class... Given>
struct PolicySet<mp::mp_list<Defaults...>, Given...> {
  static_assert((!std::is_void_v<DefaultLike<Given, Defaults...>> && ...),
                "A template argument is not a policy that this trainer takes, such as "
                "LoaderPolicy<Stream>.");
  static_assert(
      mp::mp_is_set<mp::mp_remove<mp::mp_list<DefaultLike<Given, Defaults...>...>, void>>::value,
      "A trainer takes each kind of policy only once.");

  /// The class chosen for a kind of policy, as in `Chosen<LoaderPolicy>`.
  template <template <class...> class Kind>
  using Chosen = typename DefaultLike<Kind<>, Given..., Defaults...>::type;
};

}  // namespace lodemill::detail
