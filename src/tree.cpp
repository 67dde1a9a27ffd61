// The decision tree, for `lodemill::compiled`.

#include "lodemill/tree/detail/training_impl.hpp"

namespace lodemill {

namespace detail {
template AnyTable<bool> make_table<Replicated>(const Communicator&, Index);
template AnyTable<bool> make_table<Distributed>(const Communicator&, Index);
LODEMILL_CRITERION(, Gini);
LODEMILL_CRITERION(, Entropy);
LODEMILL_CRITERION(, ChiSquare);
}  // namespace detail

}  // namespace lodemill
