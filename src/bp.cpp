// Back-propagation, for `lodemill::compiled`.

#include "lodemill/bp/detail/model_impl.hpp"
#include "lodemill/bp/detail/online_impl.hpp"
#include "lodemill/bp/detail/planner_impl.hpp"
#include "lodemill/bp/detail/training_impl.hpp"
#include "lodemill/plot/detail/bp_impl.hpp"

namespace lodemill {

template void write_model(const Network&, ModelFormat,
                          const std::function<void(std::string_view)>&);
template Network ModelFile::get<Network>() const;

}  // namespace lodemill
