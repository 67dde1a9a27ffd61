// The decision tree, for `lodemill::compiled`.

#include "lodemill/plot/detail/tree_impl.hpp"
#include "lodemill/tree/detail/model_impl.hpp"
#include "lodemill/tree/detail/training_impl.hpp"

namespace lodemill {

template void write_model(const TreeModel&, ModelFormat,
                          const std::function<void(std::string_view)>&);
template TreeModel ModelFile::get<TreeModel>() const;

namespace detail {
template AnyTable<bool> make_table<Replicated>(const Communicator&, Index);
template AnyTable<bool> make_table<Distributed>(const Communicator&, Index);
LODEMILL_CRITERION(, Gini);
LODEMILL_CRITERION(, Entropy);
LODEMILL_CRITERION(, ChiSquare);
}  // namespace detail

}  // namespace lodemill
