// What trained supervised models need, without MPI.
#include "lodemill/bp/detail/model_impl.hpp"
#include "lodemill/data/detail/novelty_impl.hpp"
#include "lodemill/linear/detail/model_impl.hpp"
#include "lodemill/plot/detail/bp_impl.hpp"
#include "lodemill/plot/detail/ensemble_impl.hpp"
#include "lodemill/plot/detail/linear_impl.hpp"
#include "lodemill/plot/detail/tree_impl.hpp"
#include "lodemill/tree/detail/ensemble_impl.hpp"
#include "lodemill/tree/detail/model_impl.hpp"

namespace lodemill {

template void write_model(const Network&, ModelFormat,
                          const std::function<void(std::string_view)>&);
template Network ModelFile::get<Network>() const;
template void write_model(const LinearModel&, ModelFormat,
                          const std::function<void(std::string_view)>&);
template LinearModel ModelFile::get<LinearModel>() const;
template void write_model(const TreeModel&, ModelFormat,
                          const std::function<void(std::string_view)>&);
template TreeModel ModelFile::get<TreeModel>() const;
template void write_model(const Ensemble&, ModelFormat,
                          const std::function<void(std::string_view)>&);
template Ensemble ModelFile::get<Ensemble>() const;

}  // namespace lodemill
