// Back-propagation, for `lodemill::compiled`.

#include "lodemill/bp/detail/model_impl.hpp"
#include "lodemill/bp/detail/planner_impl.hpp"
#include "lodemill/bp/detail/training_impl.hpp"
#include "lodemill/plot/detail/bp_impl.hpp"

namespace lodemill {

template std::string to_text(const Network&);
template Network ModelFile::get<Network>() const;

}  // namespace lodemill
