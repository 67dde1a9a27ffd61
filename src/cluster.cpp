// The clustering, for `lodemill::compiled`.

#include "lodemill/cluster/detail/catalogue_impl.hpp"
#include "lodemill/cluster/detail/matching_impl.hpp"
#include "lodemill/cluster/detail/training_impl.hpp"

namespace lodemill {

namespace detail {
template AnyTable<double> make_table<Replicated>(const Communicator&, Index);
template AnyTable<double> make_table<Distributed>(const Communicator&, Index);
}  // namespace detail

}  // namespace lodemill
